// A user's table. A line that names the columns is its header, a line with numbers is a row, and
// any other line is passed over only if it could not be taken for either.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/text/cells.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {

struct TableColumn {
  // A header that lacks a kDefaulted column may have no unknown one, which might be it misspelt.
  enum Need : std::uint8_t { kRequired, kDefaulted, kOptional };

  std::string_view names;  // in lower case, with spaces between; the first is its own
  Need need = kRequired;
};

// Whether it has a word such as "KB", "packets" or "us": a unit that a bare number does not have.
bool names_unit(std::string_view heading);

class TableReader {
 public:
  struct Heading {
    std::int64_t line;
    std::string_view text;
    bool is_above_counts = false;
  };

  // A table without a header has the one of the `usual` headers that is as wide as its first row,
  // or else the first. If there are none, it needs a header.
  TableReader(TextFile& file, std::span<const TableColumn> columns,
              std::vector<std::string_view> usual = {});

  // Each takes the next of the counts and ids that the ns-3 models put before the rows. `what`
  // names it in errors: "the number of links".
  std::string_view word(std::string_view what);
  std::int64_t integer(std::string_view what, std::int64_t least = 0,
                       std::int64_t most = TextFile::kAnyInteger);

  std::size_t words_left_on_line() const { return row_.all.size() - taken_; }

  // False at the end.
  bool next_row();

  // Moves to the row that holds `thing` number `number` of `count`.
  void next_row(std::string_view thing, std::int64_t number, std::int64_t count);

  // Of the row, by its place among the columns; empty if it is left out. `cell` gives it a decimal
  // point, and throws if a point or a comma may group thousands.
  std::string_view text(std::size_t column) const;
  std::string cell(std::size_t column) const;

  bool has_header() const { return has_header_; }

  // The titles, comments and headers between the row and the one before.
  const std::vector<Heading>& headings() const { return headings_; }

  // Call after the last row. A sentence on any unknown columns, and one on any lines that follow.
  // `check` sees each of those as the row.
  std::vector<std::string> notes(const std::function<void()>& check = [] {});

 private:
  static constexpr std::size_t kAbsent = ~std::size_t{0};

  struct Header {
    Cells names;
    std::vector<std::size_t> places;  // of each column among the names
    std::vector<std::string_view> unknown;
    std::size_t lacking = kAbsent;  // the first column that it should name, and does not
    std::size_t named = 0;

    // "Flow size CDF" has two columns' names among its words.
    bool is_sentence() const { return names.separator == ' ' && !unknown.empty() && named < 3; }
  };

  Header as_header(std::string_view line) const;
  bool next_numbers();
  void read_headings(bool is_title);
  bool can_pass_over(std::string_view line, const Header& read, bool is_remark) const;
  std::string objection_to(const Header& read) const;
  std::string column_names(std::string_view separator, TableColumn::Need most) const;
  void check_width(std::string_view row_name);
  void check_counts_taken() const;

  TextFile* file_;
  std::span<const TableColumn> columns_;
  std::vector<std::string_view> usual_;
  std::vector<Heading> headings_;
  Header header_;
  Cells row_;
  std::size_t taken_ = 0;
  std::int64_t ignored_lines_ = 0;
  char separator_ = ' ';
  bool has_header_ = false;
  bool past_titles_ = false;
};

}  // namespace fabricsim
