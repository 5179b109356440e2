#include "models/workloads/jobs/size_distribution.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "models/workloads/jobs/flow_list.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/table_reader.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

enum CdfColumn : std::uint8_t { kFlowSize, kShare, kCount };

constexpr TableColumn kCdfColumns[] = {
    {"size sizes bytes size_bytes flow_size flowsize message_size msg_size"},
    {"cdf cumulative percent percentile percentage fraction probability cumulative_probability "
     "cumulative_fraction cumulative_percent cumulative_share"},
    {"1", TableColumn::kOptional}};

// A remark may well speak of a 10 MB flow, or of shares in percent.
bool gives_other_unit(const TableReader::Heading& heading) {
  const std::string text = lower_case(heading.text);
  if (text.find(" in bytes") != text.npos) return false;
  bool is_amount = false;
  return std::ranges::any_of(words_of(text, ",;"), [&](std::string_view word) {
    const bool follows_amount = std::exchange(is_amount, has_digit(word.substr(0, 1)));
    return !is_amount && !follows_amount && names_unit(word) &&
           word.find_first_of("bk") != word.npos;
  });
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
  TableReader table(file, kCdfColumns, {"size cdf", "size 1 cdf"});
  while (table.next_row()) {
    if (points_.empty() && std::ranges::any_of(table.headings(), gives_other_unit)) {
      throw file.error(
          "the header names a unit, but sizes are bytes; put it in each cell, as 10KB");
    }
    if (parse_number<double>(table.text(kCount)) != 1 && !table.text(kCount).empty())
      throw file.error("a row is `bytes cumulative`, or `bytes 1 cumulative`");
    const std::string size(table.text(kFlowSize));
    std::string share(table.text(kShare));
    std::erase(share, '%');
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
