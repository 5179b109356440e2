// The numbers and quantities on a line, as people type them and spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/text/text_file.hpp"

namespace fabricsim {

// Where a # starts a comment, which a spreadsheet's #N/A or #DIV/0! does not; or else the end.
std::size_t comment_start(std::string_view line);

struct Cells {
  char separator = ' ';
  std::vector<std::string_view> all;  // without quotes; none is empty
  bool is_indented = false;           // by empty cells, which were left out
  bool has_gap = false;               // the same between two others
};

// Parts a line by semicolons, tabs, commas or spaces. A number keeps its unit, as in "400 Gb/s",
// and a comment is left out.
Cells cells_of(std::string_view line);

// Whether a heading speaks of sizes in a unit other than bytes, as "sizeKB" and "size (pkts)" do.
bool names_size_unit(std::string_view heading);

// The same for times in a unit other than seconds, and for shares in percent.
bool names_time_or_share_unit(std::string_view heading);

// `cell` is of the line that `file` read last. Throws if a point or a comma may group thousands.
std::string with_decimal_point(const TextFile& file, std::string_view cell, char separator);

}  // namespace fabricsim
