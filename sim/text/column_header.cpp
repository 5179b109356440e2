#include "sim/text/column_header.hpp"

#include <algorithm>

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

bool is_one_of(std::string_view name, std::string_view names) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, ' ', '_');
  return is_among(plain, names);
}

bool has_space(std::string_view name) { return name.find(' ') != std::string_view::npos; }

bool names_unit(std::string_view text) {
  return names_size_unit(text) || names_time_or_share_unit(text);
}

}  // namespace

ColumnHeader ColumnHeader::usual(const KnownColumns& columns) {
  ColumnHeader header;
  for (const std::string_view names : columns.names) {
    header.places.push_back(header.names.size());
    header.names.push_back(words_of(names).front());
  }
  return header;
}

Heading::Heading(std::string_view line, bool is_above_counts, const KnownColumns& columns)
    : text_(line),
      is_comment_(comment_start(line) == 0),
      is_above_counts_(is_above_counts),
      required_(columns.required) {
  if (is_comment_) text_.remove_prefix(1);
  text_.remove_prefix(text_.find(':') + 1);  // a label, such as "format:"
  const Cells cells = cells_of(text_);
  is_delimited_ = cells.separator != ' ';
  read_.names = read_.others = cells.all;
  for (const std::string_view names : columns.names) {
    const auto found = std::ranges::find_if(
        cells.all, [&](std::string_view name) { return is_one_of(name, names); });
    read_.places.push_back(found == cells.all.end() ? ColumnHeader::kAbsent
                                                    : found - cells.all.begin());
    if (found != cells.all.end()) std::erase(read_.others, *found);
  }
}

std::optional<ColumnHeader> Heading::as_header(std::size_t width) const {
  // A strange name might be that of a column which a row may leave out.
  const auto needed =
      std::span(read_.places).first(read_.others.empty() ? required_ : read_.places.size());
  if (std::ranges::max(needed) == ColumnHeader::kAbsent) return std::nullopt;
  if (read_.others.empty() || read_.names.size() == width || (is_delimited_ && !is_comment_))
    return read_;
  // The other words are then a remark, which can be dropped if it comes last.
  if (names_unit(text_) || std::ranges::max(read_.places) >= named()) return std::nullopt;
  return ColumnHeader{{read_.names.begin(), read_.names.begin() + named()}, read_.places, {}};
}

bool Heading::is_unclear(std::size_t width) const {
  return looks_like_header(width) && !(is_comment_ && agrees_with_usual());
}

bool Heading::looks_like_header(std::size_t width) const {
  if (named() >= required_) return true;
  if (read_.names.size() != width) return false;
  const bool is_prose = is_delimited_ ? std::ranges::any_of(read_.names, has_space)
                                      : text_.find('_') == std::string_view::npos;
  return !is_prose || 2 * named() >= width || !(is_comment_ || is_above_counts_);
}

// The first two columns are a link's or a flow's ends, which go by many names.
bool Heading::agrees_with_usual() const {
  for (std::size_t column = 0; column < read_.places.size(); ++column) {
    if (read_.places[column] != column && read_.places[column] != ColumnHeader::kAbsent)
      return false;
  }
  return std::count(read_.places.begin() + 2, read_.places.end(), ColumnHeader::kAbsent) < 2 &&
         !names_unit(text_);
}

}  // namespace fabricsim
