#include "sim/text/csv_file.hpp"

#include <algorithm>

#include <boost/tokenizer.hpp>
#include <fmt/core.h>

#include "sim/text/cells.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
CsvFile::CsvFile(TextFile& file, const std::vector<std::string>& required,
                 const std::vector<std::string>& optional)
    : file_(&file) {
  for (bool found = false; !found;) {
    const auto line = file.next_line();
    if (!line) {
      throw error_at(file.path(), 1,
                     "no row names the columns; start the table with " + joined(required, ","));
    }
    found = is_header(*line, required);
  }
  const auto absent = std::ranges::find_if(optional, [&](const auto& name) { return !has(name); });
  for (const std::string& column : columns_) {
    if (column.empty()) continue;
    const bool known = std::ranges::count(required, column) + std::ranges::count(optional, column);
    if (known && std::ranges::count(columns_, column) > 1) {
      throw file.error(fmt::format("two columns are named '{}'; remove one", column));
    }
    if (!known) ignored_.push_back(column);
    if (!known && absent != optional.end()) {
      throw file.error(
          fmt::format("column '{}' is unknown; name it '{}' or remove it", column, *absent));
    }
  }
}

bool CsvFile::is_header(std::string_view line, const std::vector<std::string>& required) {
  if (line.starts_with('#')) line.remove_prefix(1);
  for (const char separator : {',', ';', '\t'}) {
    separator_ = separator;
    columns_ = split(lower_case(line));
    if (std::ranges::all_of(required, [&](const auto& name) { return has(name); })) return true;
  }
  return false;
}

bool CsvFile::has(std::string_view column) const {
  return std::ranges::find(columns_, column) != columns_.end();
}

std::vector<std::string> CsvFile::split(std::string_view line) const {
  using Separator = boost::escaped_list_separator<char>;
  const boost::tokenizer<Separator, std::string_view::const_iterator> cells(
      line.begin(), line.end(), Separator("", std::string(1, separator_), "\""));
  std::vector<std::string> result;
  for (const std::string& cell : cells) result.emplace_back(trimmed(cell));
  return result;
}

bool CsvFile::next_row() {
  while (const auto line = file_->next_line()) {
    if (comment_start(*line) == 0) continue;
    cells_ = split(*line);
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    if (cells_.empty()) continue;
    if (cells_.size() > columns_.size()) {
      throw file_->error(fmt::format("this row has {} cells, but the header names only {}",
                                     cells_.size(), columns_.size()));
    }
    cells_.resize(columns_.size());
    return true;
  }
  return false;
}

std::string CsvFile::cell(std::string_view column) const {
  if (!has(column)) return "";
  return with_decimal_point(*file_, cells_[std::ranges::find(columns_, column) - columns_.begin()],
                            separator_);
}

}  // namespace fabricsim
