#include "experiments/compare/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "models/workloads/jobs/collective_job.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

double quotient(double numerator, Time time) {
  return time == kNever || time == Time() ? std::nan("") : numerator / time.real();
}

double quotient(Time numerator, Time time) {
  return numerator == kNever ? std::nan("") : quotient(numerator.real(), time);
}

// nccl-tests writes 128M for 128 MiB.
Bytes parse_size(std::string_view text) {
  const std::string word(trimmed(text));
  const bool bare_prefix = word.size() > 1 &&
                           word.find_first_not_of("0123456789") == word.size() - 1 &&
                           std::string_view("KMG").find(word.back()) != std::string_view::npos;
  const Bytes size = parse_bytes(bare_prefix ? word + "iB" : word);
  if (size > CollectiveJob::kLargestSize) {
    throw InputError(
        fmt::format("{} is over the limit of {}", word, exact_text(CollectiveJob::kLargestSize)));
  }
  return size;
}

}  // namespace

double ComparisonRow::ratio() const { return quotient(simulated, estimate.alpha_beta); }

double ComparisonRow::error() const { return quotient(predicted(), measured) - 1; }

double ComparisonRow::algorithm_gigabytes_per_second() const {
  return quotient(estimate.size.real() * (1_ns).real(), predicted());
}

double ComparisonRow::bus_gigabytes_per_second() const {
  return algorithm_gigabytes_per_second() * estimate.bus_factor;
}

std::vector<Crossover> Comparison::crossovers() const {
  std::map<Bytes, std::vector<const ComparisonRow*>> by_size;
  for (const ComparisonRow& row : rows) {
    if (row.predicted() != kNever) by_size[row.estimate.size].push_back(&row);
  }
  std::vector<Crossover> found;
  std::string best;
  for (const auto& [size, rivals] : by_size) {
    // A tie is no change.
    const auto* fastest = std::ranges::min(rivals, {}, [&](const ComparisonRow* row) {
      return std::pair(row->predicted(), row->estimate.algorithm != best);
    });
    const std::string& algorithm = fastest->estimate.algorithm;
    if (!best.empty() && algorithm != best) found.push_back({size, best, algorithm});
    best = algorithm;
  }
  return found;
}

double Comparison::median_error(std::string_view requested, Bytes from_size) const {
  std::vector<double> errors;
  for (const ComparisonRow& row : rows) {
    if (row.requested == requested && row.estimate.size >= from_size && !std::isnan(row.error())) {
      errors.push_back(std::abs(row.error()));
    }
  }
  return median(errors);
}

std::vector<Bytes> parse_sizes(std::string_view text) {
  std::set<Bytes> sizes;
  for (const std::string& item : split_list(text)) {
    const std::size_t dots = item.find("..");
    const Bytes first = parse_size(item.substr(0, dots));
    const Bytes last = dots == std::string::npos ? first : parse_size(item.substr(dots + 2));
    if (last < first) {
      throw InputError(fmt::format("'{}' runs backward; put the smaller size first", item));
    }
    for (const Bytes size : doubling_sizes(first, last)) sizes.insert(size);
  }
  return {sizes.begin(), sizes.end()};
}

std::vector<Bytes> doubling_sizes(Bytes first, Bytes last) {
  std::vector<Bytes> sizes;
  for (Bytes size = first; size < last; size = std::max(size * 2, 1_B)) sizes.push_back(size);
  sizes.push_back(last);
  return sizes;
}

Time measured_time(const std::vector<Measurement>& measurements, Bytes size) {
  const auto above = std::ranges::upper_bound(measurements, size, {}, &Measurement::size);
  if (above == measurements.begin()) return kNever;
  const Measurement& nearest = *std::prev(above);
  return size - nearest.size <= size / 200 ? nearest.time : kNever;
}

}  // namespace fabricsim
