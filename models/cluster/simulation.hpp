// Runs jobs on a fabric, packet by packet.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "models/cluster/cluster_settings.hpp"
#include "models/placed_job.hpp"
#include "models/records.hpp"
#include "topologies/routes.hpp"

namespace fabricsim {

struct Progress {
  Time now;
  Bytes acknowledged;  // payload, over all flows
};

// None of this changes the result of a run that completes.
struct RunOptions {
  std::optional<int> threads;   // by default, from the fabric's size and the cores
  bool strict = false;          // run every switch in time order, to check the faster order against
  bool forces_sharing = false;  // use all threads even for light windows, to check them against one
  // Called some ten times a second. Returning false ends the run as interrupted.
  std::function<bool(const Progress&)> keep_going;
};

// Throws a SettingError, before simulating, for settings that the fabric cannot honour.
Outcome simulate(const Fabric& fabric, const Routes& routes, const ClusterSettings& settings,
                 std::span<const PlacedJob* const> jobs, const RunOptions& options = {});

}  // namespace fabricsim
