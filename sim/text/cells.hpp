// The cells of one line, as people type them and spreadsheets save them.
#pragma once

#include <string_view>
#include <vector>

namespace fabricsim {

struct Cells {
  char separator = ' ';
  std::vector<std::string_view> all;  // trimmed and without quotes; the last is not empty
};

// Parts a line by `expected` if it has one, or else by semicolons, tabs, commas or spaces. A number
// keeps its unit, as in "400 Gb/s", and a # comment is left out.
Cells cells_of(std::string_view line, char expected = ' ');

// With or without a unit, and with either decimal mark.
bool is_number(std::string_view cell);

}  // namespace fabricsim
