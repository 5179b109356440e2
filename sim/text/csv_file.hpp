// A table of numbers and quantities with named columns, as people and spreadsheets save it: split
// by commas, semicolons or tabs, below any title, and in any order and case.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/text/text_file.hpp"

namespace fabricsim {

class CsvFile {
 public:
  // Reads up to the header. Names are in lower case. Other columns are ignored, unless one might
  // be a misspelling of an `optional` column that is absent.
  CsvFile(TextFile& file, const std::vector<std::string>& required,
          const std::vector<std::string>& optional = {});

  // Skips empty rows and # comments. False at the end.
  bool next_row();

  // Trimmed, and with a decimal point. Empty if an optional column is absent.
  std::string cell(std::string_view column) const;

  // The named columns that are neither required nor optional.
  const std::vector<std::string>& ignored() const { return ignored_; }

 private:
  std::vector<std::string> split(std::string_view line) const;
  bool is_header(std::string_view line, const std::vector<std::string>& required);
  bool has(std::string_view column) const;

  TextFile* file_;
  char separator_ = ',';
  std::vector<std::string> columns_;
  std::vector<std::string> ignored_;
  std::vector<std::string> cells_;
};

}  // namespace fabricsim
