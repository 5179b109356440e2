// htsim's connection matrix: flows that start at a time, or when other flows fire a trigger.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/workloads/schedule/schedule.hpp"

namespace fabricsim {

struct HtsimMatrix {
  Schedule trace;  // whose time counts from the first start
  Time first_start;
  std::int64_t flows = 0;
};

// `start_unit` is what the file's start times count; without one they must be 0.
HtsimMatrix read_htsim_matrix(const std::string& path, std::uint32_t ranks,
                              std::optional<Time> start_unit);

}  // namespace fabricsim
