// A file as the ns-3 models have it: some counts and ids, and then so many rows of fixed columns.
// It may also have titles, # comments, and a header that puts the columns in another order.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/text/column_header.hpp"

namespace fabricsim {

class CountedFile {
 public:
  CountedFile(TextFile& file, KnownColumns columns);

  // Each takes the next cell before the rows. `what` names it in errors: "the number of links".
  std::string_view word(std::string_view what);
  std::int64_t integer(std::string_view what, std::int64_t least = 0,
                       std::int64_t most = TextFile::kAnyInteger);

  // Moves to the row that holds `thing` number `number` of `count`.
  void next_row(std::string_view thing, std::int64_t number, std::int64_t count);

  // With a decimal point. Empty if the row leaves it out.
  std::string cell(std::size_t column) const;

  // Call after the last row. A sentence on any other columns, and one on any lines that follow.
  std::vector<std::string> notes_on_rest();

 private:
  bool next_cells();
  void check_counts_taken() const;
  void read_headings();
  bool is_whole_row() const;

  TextFile* file_;
  KnownColumns columns_;
  ColumnHeader header_;
  std::vector<std::pair<std::int64_t, Heading>> headings_;  // by line, since the last row
  Cells cells_;
  std::size_t taken_ = 0;
  std::int64_t ignored_lines_ = 0;
  bool past_title_ = false;
};

}  // namespace fabricsim
