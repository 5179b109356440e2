// One collective at several sizes and with several algorithms: simulated, α-β and measured.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/compare/measurements.hpp"
#include "models/records.hpp"
#include "models/workloads/job.hpp"

namespace fabricsim {

struct ComparisonRow {
  Operation operation;
  std::string requested;  // an algorithm, or auto or best
  Estimate estimate;      // with the size, and the algorithm that was chosen
  HostCosts host_costs;
  std::optional<Status> status;  // none if it was not simulated
  Time simulated = kNever;
  Time measured = kNever;

  // The simulated time or, if there was no simulation, the α-β time.
  Time predicted() const { return status ? simulated : estimate.alpha_beta; }

  // Each is NaN if a time that it needs is missing.
  double ratio() const;
  double error() const;  // (predicted - measured) / measured
  double algorithm_gigabytes_per_second() const;
  double bus_gigabytes_per_second() const;
};

// From `size` on, another algorithm is the fastest.
struct Crossover {
  Bytes size;
  std::string from;
  std::string to;
};

struct Comparison {
  std::string title;
  std::vector<ComparisonRow> rows;  // by size, and then in the order asked for

  std::vector<Crossover> crossovers() const;

  // Of the errors' magnitudes, for one requested algorithm; NaN if no such row was measured.
  double median_error(std::string_view requested, Bytes from_size = {}) const;
};

// From "1KiB,4MiB", where each item may be a doubling range such as "1KiB..1GiB"; in order.
std::vector<Bytes> parse_sizes(std::string_view text);

// From `first`, and ending with `last` even if that is no double of it.
std::vector<Bytes> doubling_sizes(Bytes first, Bytes last);

// nccl-tests rounds a size down until it divides among the ranks. kNever if it is not there.
Time measured_time(const std::vector<Measurement>& measurements, Bytes size);

}  // namespace fabricsim
