#include "sim/text/cells.hpp"

#include <algorithm>

#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

// The first of `marks` from `at` on that is not between quotes, or else the end.
std::size_t find_unquoted(std::string_view line, std::string_view marks, std::size_t at = 0) {
  for (; at < line.size() && marks.find(line[at]) == marks.npos; ++at) {
    const std::size_t closing = line[at] == '"' ? line.find('"', at + 1) : line.npos;
    if (closing != line.npos) at = closing;
  }
  return at;
}

// Neither a spreadsheet's #N/A nor a cell such as "job #3" starts one.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; (at = find_unquoted(line, "#", at)) < line.size(); ++at) {
    const std::string_view word = line.substr(at, line.find_first_of(" \t,;", at) - at);
    if (is_among(word, "#N/A #DIV/0! #NAME? #NULL! #NUM! #REF! #VALUE!")) continue;
    const std::string_view before = trimmed(line.substr(0, at));
    if (before.empty() || line.substr(at).starts_with("# ") ||
        (line.find_first_of("\t,;", at) == line.npos && !before.ends_with(','))) {
      return line.substr(0, at);
    }
  }
  return line;
}

Cells parted(std::string_view line, std::string_view separators) {
  Cells cells{separators.front()};
  for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = find_unquoted(line, separators, start);
    std::string_view cell = line.substr(start, end - start);
    cell.remove_prefix(std::min(cell.find_first_not_of(" \t\""), cell.size()));
    cells.all.push_back(cell.substr(0, cell.find_last_not_of(" \t\",") + 1));
  }
  while (!cells.all.empty() && cells.all.back().empty()) cells.all.pop_back();
  return cells;
}

bool is_unit(std::string_view word) {
  if (word.empty() || has_digit(word)) return false;
  const std::string lowered = lower_case(word);
  const std::string base = lowered.substr(lowered.find_first_of("kmgtnup") == 0 ? 1 : 0);
  return base.empty() || is_among(base, "b ib s µs μs bps b/s bit/s %");
}

bool starts_with_two_numbers(std::string_view cell) {
  const std::size_t space = cell.find_first_of(" \t");
  return space != cell.npos && is_number(cell.substr(0, space)) && has_digit(cell.substr(space));
}

}  // namespace

Cells cells_of(std::string_view line, char expected) {
  line = without_comment(line);
  for (const char separator : {expected, ';', '\t', ','}) {
    if (separator == ' ' || find_unquoted(line, {&separator, 1}) == line.size()) continue;
    Cells cells = parted(line, {&separator, 1});
    if (separator == expected || std::ranges::none_of(cells.all, starts_with_two_numbers))
      return cells;
  }
  Cells cells;
  bool in_brackets = false;  // a remark on the word before, as in "size (in bytes)"
  for (const std::string_view word : parted(line, " \t;").all) {
    if (word.empty()) continue;
    in_brackets |= word.starts_with('(');
    if (!cells.all.empty() && (in_brackets || (is_unit(word) && is_number(cells.all.back())))) {
      cells.all.back() = {cells.all.back().begin(), word.end()};
    } else {
      cells.all.push_back(word);
    }
    in_brackets &= !word.ends_with(')');
  }
  return cells;
}

bool is_number(std::string_view cell) {
  const std::size_t end = cell.find_last_of("0123456789.") + 1;
  std::string number(cell.substr(0, end));
  std::ranges::replace(number, ',', '.');
  return parse_number<double>(number) && (end == cell.size() || is_unit(trimmed(cell.substr(end))));
}

}  // namespace fabricsim
