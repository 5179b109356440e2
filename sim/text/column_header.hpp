// Which column of a table stands where, going by the lines of words above its rows.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/text/cells.hpp"

namespace fabricsim {

// Each column is the names that a header may give it, with spaces between; the first is its own. A
// row may leave out those after the first `required`.
struct KnownColumns {
  std::span<const std::string_view> names;
  std::size_t required;
};

struct ColumnHeader {
  static constexpr std::size_t kAbsent = ~std::size_t{0};

  // The columns' own names, in their own order.
  static ColumnHeader usual(const KnownColumns& columns);

  std::vector<std::string_view> names;
  std::vector<std::size_t> places;       // of each column among the names
  std::vector<std::string_view> others;  // names of no column
};

// A title, a comment or a header; which of them shows only once the rows' width is known.
class Heading {
 public:
  // `line` outlives this.
  Heading(std::string_view line, bool is_above_counts, const KnownColumns& columns);

  std::optional<ColumnHeader> as_header(std::size_t width) const;

  // Whether it is no header that can be followed, yet may say that the rows are not the usual ones.
  bool is_unclear(std::size_t width) const;

 private:
  std::size_t named() const { return read_.names.size() - read_.others.size(); }

  bool looks_like_header(std::size_t width) const;
  bool agrees_with_usual() const;

  std::string_view text_;
  bool is_comment_;
  bool is_above_counts_;
  bool is_delimited_;
  std::size_t required_;
  ColumnHeader read_;
};

}  // namespace fabricsim
