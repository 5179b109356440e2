// Where one job's traffic went.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "experiments/config/setup.hpp"
#include "experiments/results/result.hpp"

namespace fabricsim {

// Each by PortId. A time is what the port needs to send those bytes once, without retransmits.
struct JobLoad {
  std::vector<Time> own;
  std::vector<Time> others;          // of other jobs, in proportion to their overlap in time
  std::vector<std::uint32_t> flows;  // its own; 0 between switches if packets choose their paths

  JobLoad(const Setup& setup, const Result& result, std::uint32_t job);
};

// Links between switches that routing could use alike: a leaf's uplinks, a pod's, or their reverse.
struct Cut {
  std::vector<PortId> ports;
  Time even_load;  // if the load were spread over them in proportion to their rates
};

// The cut with the most even load; it has no ports if no traffic passes between switches.
Cut tightest_cut(const Fabric& fabric, const std::vector<Time>& load,
                 std::span<const PortRecord> records);

}  // namespace fabricsim
