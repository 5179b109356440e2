#include "models/workloads/jobs/size_distribution.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "models/workloads/jobs/flow_list.hpp"
#include "sim/text/cells.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

std::vector<std::string> cdf_cells(std::string line) {
  std::erase(line, '%');
  const Cells cells = cells_of(line);
  return {cells.all.begin(), cells.all.end()};
}

// It starts with a word, or is one such as "2019 web search".
bool is_title(const std::vector<std::string>& cells) {
  if (cells.size() == 2 && parse_number<double>(cells[1]) == 0)
    return false;  // a mistyped first row
  const auto is_word = [](const std::string& cell) {
    return cell.find_first_of("0123456789.") == std::string::npos ||
           std::isalpha(static_cast<unsigned char>(cell[0])) != 0;
  };
  return is_word(cells[0]) ||
         (cells.size() > 2 && std::all_of(cells.begin() + 1, cells.end(), is_word));
}

// The first cell that holds one of the words, or the number of cells.
std::size_t cell_with(const std::vector<std::string>& cells,
                      std::initializer_list<std::string_view> words) {
  const auto holds = [&](const std::string& cell) {
    return std::ranges::any_of(words,
                               [&](auto word) { return cell.find(word) != std::string::npos; });
  };
  return std::ranges::find_if(cells, holds) - cells.begin();
}

// The places of the size and of the cumulative share, if these words name both.
std::optional<std::pair<std::size_t, std::size_t>> named_columns(
    const std::vector<std::string>& words) {
  const std::size_t size = cell_with(words, {"size", "byte"});
  const std::size_t share = cell_with(words, {"cdf", "cumul", "percent", "fraction"});
  if (size == share || std::max(size, share) == words.size()) return std::nullopt;
  return std::pair(size, share);
}

// In a heading over sizes, that is: a remark may well speak of a 10 MB flow.
bool names_other_unit(std::string_view line, const std::vector<std::string>& words) {
  const std::size_t size = cell_with(words, {"size"});
  if (size < words.size() && names_size_unit(words[size])) return true;
  return !has_digit(line) && names_size_unit(line) &&
         lower_case(line).find(" in bytes") == std::string::npos;
}

// The size and the cumulative share: by name if the header names both, and otherwise by place.
std::pair<std::string, std::string> point_cells(const TextFile& file,
                                                const std::vector<std::string>& header,
                                                const std::vector<std::string>& cells) {
  if (const auto places = named_columns(header); places && header.size() == cells.size()) {
    return {cells[places->first], cells[places->second]};
  }
  if (cells.size() != 2 && (cells.size() != 3 || parse_number<double>(cells[1]) != 1)) {
    throw file.error("a row is `bytes cumulative`, or `bytes 1 cumulative`");
  }
  return {cells.front(), cells.back()};
}

double size_in(const TextFile& file, const std::string& cell) {
  const std::optional<double> bare = parse_number<double>(cell);
  if (!bare) return file.parsed(parse_bytes, cell).real();
  const std::size_t point = cell.find('.');
  if (*bare >= 1 && point <= 3 && cell.size() == point + 4 &&
      lower_case(cell).find('e') == std::string::npos) {
    throw file.error(fmt::format("the point in '{}' may part thousands; write whole bytes", cell));
  }
  return *bare;
}

}  // namespace

SizeDistribution::SizeDistribution(const std::string& path) {
  TextFile file(path);
  std::vector<std::string> header;
  bool has_other_unit = false;
  while (const auto line = file.next_line()) {
    const std::vector<std::string> cells = cdf_cells(std::string(*line));
    if (points_.empty() && (cells.empty() || is_title(cells))) {
      const auto names = cdf_cells(lower_case(line->substr(line->starts_with('#') ? 1 : 0)));
      has_other_unit |= names_other_unit(*line, names);
      if (named_columns(names)) header = names;
      continue;
    }
    if (cells.empty()) continue;
    if (has_other_unit) {
      throw file.error(
          "the header names a unit, but sizes are bytes; put it in each cell, as 10KB");
    }
    auto [size, share] = point_cells(file, header, cells);
    std::ranges::replace(share, ',', '.');
    add(file, {size_in(file, size), file.to_real(share, "the cumulative share")});
  }
  if (points_.empty()) throw file.error("there are no points; a row is `bytes cumulative`");
  const double whole = points_.back().cumulative;
  if (whole != 1 && whole != 100) {
    throw file.error(fmt::format(
        "the last column ends at {:g}; it must end at 1, or at 100 if it is in percent", whole));
  }
  for (Point& point : points_) point.cumulative /= whole;
  if (mean() < 1) throw file.error("the mean size is less than a byte; sizes are in bytes");
}

void SizeDistribution::add(const TextFile& file, Point point) {
  if (point.size < 0 || point.size > FlowList::kLargestFlow.real() || point.cumulative < 0) {
    throw file.error(fmt::format("nothing may be negative, and a size is at most {}",
                                 exact_text(FlowList::kLargestFlow)));
  }
  if (!points_.empty() &&
      (point.size < points_.back().size || point.cumulative < points_.back().cumulative)) {
    throw file.error("this row is less than the one before; both columns of a CDF only rise");
  }
  points_.push_back(point);
}

double SizeDistribution::mean() const {
  double sum = points_[0].size * points_[0].cumulative;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    sum += (points_[i - 1].size + points_[i].size) / 2 *
           (points_[i].cumulative - points_[i - 1].cumulative);
  }
  return sum;
}

Bytes SizeDistribution::quantile(double fraction) const {
  const auto above = std::ranges::upper_bound(points_, fraction, {}, &Point::cumulative);
  double size = above->size;
  if (above != points_.begin()) {
    const Point& below = *(above - 1);
    size = below.size + (above->size - below.size) * (fraction - below.cumulative) /
                            (above->cumulative - below.cumulative);
  }
  return std::max(Bytes::nearest(size), 1_B);
}

}  // namespace fabricsim
