#include "sim/text/cells.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

constexpr std::string_view kDigits = "0123456789";

// "1,234" may be one and a bit, or over a thousand.
bool might_group_thousands(std::string_view cell, std::size_t comma) {
  const std::size_t end = std::min(cell.find_first_not_of(kDigits, comma + 1), cell.size());
  return end - comma == 4 && comma <= 3 && !cell.starts_with('0');
}

Cells parted(std::string_view line, std::string_view separators) {
  Cells cells{separators.front()};
  bool after_empty = false;
  for (std::size_t start = 0; start < line.size();) {
    const std::size_t end = std::min(line.find_first_of(separators, start), line.size());
    std::string_view cell = line.substr(start, end - start);
    cell.remove_prefix(std::min(cell.find_first_not_of(" \t\""), cell.size()));
    cell = cell.substr(0, cell.find_last_not_of(" \t\",") + 1);
    if (cell.empty()) {
      (cells.all.empty() ? cells.is_indented : after_empty) = true;
    } else {
      cells.all.push_back(cell);
      cells.has_gap = after_empty;
    }
    start = end + 1;
  }
  return cells;
}

bool holds_second_number(std::string_view cell) {
  const std::size_t next_word = cell.find_first_not_of(" \t", cell.find_first_of(" \t"));
  return cell.find_first_of(kDigits, next_word) != std::string_view::npos;
}

bool is_unit(std::string_view word) {
  if (has_digit(word)) return false;
  return word.find_last_of("sSbB") == word.size() - 1 ||
         word.find_first_not_of("KMGT") == std::string_view::npos;
}

// Whether a run of letters in `text`, in any case, passes the test.
template <class Test>
bool has_word(std::string_view text, Test test) {
  std::string letters = lower_case(text);
  std::ranges::replace_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  return std::ranges::any_of(words_of(letters), test);
}

}  // namespace

std::size_t comment_start(std::string_view line) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  const std::size_t start = std::min(line.find('#'), line.size());
  const auto starts_with = [&](const char* error) { return line.substr(start).starts_with(error); };
  return start == line.size() || std::ranges::any_of(kErrors, starts_with) ? line.size() : start;
}

Cells cells_of(std::string_view line) {
  line = line.substr(0, comment_start(line));
  for (const char separator : {';', '\t', ','}) {
    if (line.find(separator) == std::string_view::npos) continue;
    Cells cells = parted(line, {&separator, 1});
    if (std::ranges::none_of(cells.all, holds_second_number)) return cells;
  }
  Cells cells;
  for (const std::string_view word : parted(line, " \t;").all) {
    if (is_unit(word) && !cells.all.empty() && parse_number<double>(cells.all.back())) {
      cells.all.back() = {cells.all.back().begin(), word.end()};
    } else {
      cells.all.push_back(word);
    }
  }
  return cells;
}

bool names_size_unit(std::string_view heading) {
  return has_word(heading, [](std::string_view word) {
    if (word.starts_with("size")) word.remove_prefix(4);
    return is_among(word, "kb mb gb kib mib gib packets pkts bits") ||
           is_among(word.substr(0, 4), "kbyt mbyt gbyt kilo mega giga");
  });
}

bool names_time_or_share_unit(std::string_view heading) {
  return heading.find('%') != std::string_view::npos ||
         has_word(heading, [](std::string_view word) {
           return is_among(word, "ms us ns msec usec nsec pct percent") ||
                  is_among(word.substr(0, 5), "milli micro nanos");
         });
}

std::string with_decimal_point(const TextFile& file, std::string_view cell, char separator) {
  const std::size_t comma = cell.find(',');
  // Where semicolons part the cells, it is the point that may group thousands.
  const std::size_t point = cell.find('.');
  const bool grouped =
      separator == ';' && point != std::string::npos && might_group_thousands(cell, point);
  std::string number(cell);
  if (comma == std::string::npos && !grouped) return number;
  if (grouped || separator == ',' || might_group_thousands(cell, comma) ||
      cell.find_first_of(".,") != cell.find_last_of(".,")) {
    throw file.error(
        fmt::format("'{}' is ambiguous; write no thousands separators, and decimals with a point{}",
                    cell, grouped ? " and other than three digits" : ""));
  }
  number[comma] = '.';
  return number;
}

}  // namespace fabricsim
