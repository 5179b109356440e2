// Gathers what the partitions counted.
#pragma once

#include "models/cluster/cluster.hpp"

namespace fabricsim {

// Fills in the jobs, flows, ports and events. Returns each server's first row of Outcome::flows.
std::vector<std::uint32_t> report_measurements(Cluster& cluster, Time now, Outcome& outcome);

}  // namespace fabricsim
