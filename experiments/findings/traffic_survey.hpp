// What the jobs' flows are, found without simulating.
#pragma once

#include <vector>

#include "experiments/config/setup.hpp"

namespace fabricsim {

struct TrafficSurvey {
  Bytes payload;         // over all flows of all jobs
  HostCosts host_costs;  // that any job pays
  bool uses_network = false;
  std::vector<std::uint32_t> jobs_within_servers;  // that send nothing over the network
  bool uses_scale_up = false;                      // to reach a rank, and not only a NIC

  std::vector<double> packet_work;  // by job, for the packet engine

  // Of the buffers that the jobs use, or that any traffic could if there are no jobs. Empty if the
  // fabric cannot deadlock.
  std::vector<PortId> buffer_cycle;
};

// Throws a SettingError if there are too many flows, or one has no path.
TrafficSurvey survey_traffic(const Setup& setup);

// Throws a SettingError, without storing any, if there are more flows than memory is sure to hold.
void check_flow_count(std::span<const PlacedJob* const> jobs);

}  // namespace fabricsim
