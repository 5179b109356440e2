// A file as the ns-3 models have it: some counts and ids, and then so many rows of fixed columns.
// It may also have titles, # comments, and a header that puts the columns in another order.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/cells.hpp"

namespace fabricsim {

class CountedFile {
 public:
  // Each column is the names that a header may give it, with spaces between; the first is its
  // own. A row may leave out those after the first `required`. `columns` outlives this.
  CountedFile(TextFile& file, std::span<const std::string_view> columns, std::size_t required);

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
  void read_heading(std::string_view line);
  void check_counts_taken() const;
  bool is_whole_row() const;
  InputError strange_header(std::int64_t line) const;

  TextFile* file_;
  std::span<const std::string_view> columns_;
  std::size_t required_;
  std::vector<std::string_view> header_;  // the file's, or else the columns' own names
  std::vector<std::size_t> places_;       // of each column in a row
  std::vector<std::string_view> other_columns_;
  std::map<std::size_t, std::int64_t> strange_lines_;  // that may be headers, by number of cells
  Cells cells_;
  std::size_t taken_ = 0;
  std::int64_t ignored_lines_ = 0;
  bool past_title_ = false;
};

}  // namespace fabricsim
