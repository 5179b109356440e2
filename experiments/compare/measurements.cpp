#include "experiments/compare/measurements.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "experiments/compare/nccl_log.hpp"
#include "models/workloads/jobs/collective_job.hpp"
#include "sim/text/csv_file.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

constexpr double kLongestMicroseconds = 1e12;

MeasuredTest read_csv(TextFile& file) {
  CsvFile csv(file, {"size_bytes", "time_us"});
  MeasuredTest test{.line = file.line()};
  const auto bandwidth = [&](std::string_view column) {
    const std::string cell = csv.cell(column);
    return cell.empty() ? 0 : file.to_real(cell, column);
  };
  while (csv.next_row()) {
    test.rows.push_back({file.line(), file.parsed(parse_bytes, csv.cell("size_bytes")),
                         file.to_real(csv.cell("time_us"), "time_us"), bandwidth("algbw_gbps"),
                         bandwidth("busbw_gbps")});
  }
  return test;
}

// The bandwidths are printed to two decimals, so the fastest row tells their ratio best.
std::optional<std::string> factor_mismatch(const MeasuredTest& test, double expected) {
  const MeasuredRow row = std::ranges::max(test.rows, {}, &MeasuredRow::algorithm_bandwidth);
  if (row.algorithm_bandwidth == 0 || row.bus_bandwidth == 0) return std::nullopt;
  const double rounding = 0.006 * (1 + expected) + 0.001 * row.bus_bandwidth;
  if (std::abs(row.bus_bandwidth - expected * row.algorithm_bandwidth) <= rounding) {
    return std::nullopt;
  }
  return fmt::format("another collective or rank count: busbw / algbw is {:.3f}, not {:.3f}",
                     row.bus_bandwidth / row.algorithm_bandwidth, expected);
}

// What the test is for, if that is not `operation` on `ranks`.
std::optional<std::string> mismatch(const MeasuredTest& test, Operation operation,
                                    std::uint32_t ranks) {
  if (!test.name.empty() && test.name != nccl_tests_name(operation)) return test.name;
  if (test.ranks != 0 && test.ranks != ranks) return fmt::format("{} ranks", test.ranks);
  if (test.name.empty() && !test.could_be(operation)) {
    return "another collective, to judge by its redop and #wrong columns";
  }
  return factor_mismatch(test, bus_factor(operation, ranks));
}

std::vector<Measurement> medians(const std::string& path, const std::vector<MeasuredRow>& rows) {
  std::map<Bytes, std::vector<double>> times;
  for (const MeasuredRow& row : rows) {
    if (row.microseconds < 1e-3 || row.microseconds > kLongestMicroseconds ||
        row.size > CollectiveJob::kLargestSize) {
      throw error_at(path, row.line,
                     fmt::format("a time is from 0.001 to {:g} us, and a size at most {}",
                                 kLongestMicroseconds, exact_text(CollectiveJob::kLargestSize)));
    }
    times[row.size].push_back(row.microseconds);
  }
  std::vector<Measurement> measurements;
  measurements.reserve(times.size());
  for (const auto& [size, repeats] : times) {
    measurements.push_back({size, (1_us).scaled(median(repeats))});
  }
  return measurements;
}

}  // namespace

double median(std::vector<double> values) {
  if (values.empty()) return std::nan("");
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<Measurement> read_measurements(const std::string& path, Operation operation,
                                           std::uint32_t ranks) {
  TextFile file(path);
  const bool is_csv = lower_case(file.text()).find("size_bytes") != std::string::npos;
  std::vector<MeasuredTest> tests = is_csv ? std::vector{read_csv(file)} : read_nccl_log(file);

  std::vector<MeasuredRow> rows;
  std::string nearest_miss;
  for (MeasuredTest& test : tests) {
    // nccl-tests rounds a size below one element a rank down to nothing, and then does nothing.
    if (operation != Operation::kBarrier) {
      std::erase_if(test.rows, [](const MeasuredRow& row) { return row.size == 0_B; });
    }
    if (test.rows.empty()) continue;
    const std::optional<std::string> other = mismatch(test, operation, ranks);
    if (!other) {
      rows.insert(rows.end(), test.rows.begin(), test.rows.end());
    } else if (nearest_miss.empty() || test.name == nccl_tests_name(operation)) {
      nearest_miss = fmt::format("{}:{}: the measurements are for {}", path, test.line, *other);
    }
  }
  if (!rows.empty()) return medians(path, rows);
  if (nearest_miss.empty()) {
    throw InputError(fmt::format(
        "{}: has no rows of measurements; give the output of nccl-tests, or a CSV file with the "
        "columns size_bytes and time_us",
        path));
  }
  throw InputError(fmt::format("{}; the job is {} on {} ranks, so change it or the file",
                               nearest_miss, name_of(operation), ranks));
}

}  // namespace fabricsim
