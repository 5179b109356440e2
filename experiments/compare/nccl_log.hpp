// The output of nccl-tests, old or new, with NCCL's own messages mixed in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/workloads/algorithm.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {

struct MeasuredRow {
  std::int64_t line;
  Bytes size;
  double microseconds;
  double algorithm_bandwidth;  // both in GB/s, or 0 if not given
  double bus_bandwidth;
};

// One table, and what the file says about it.
struct MeasuredTest {
  std::int64_t line = 0;
  std::string name;         // "all_reduce"; older logs leave it out
  std::uint32_t ranks = 0;  // 0 if they are not listed
  std::optional<bool> reduces;
  std::optional<bool> works_in_place;
  std::vector<MeasuredRow> rows;

  bool could_be(Operation operation) const;
};

std::string nccl_tests_name(Operation operation);

std::vector<MeasuredTest> read_nccl_log(TextFile& file);

}  // namespace fabricsim
