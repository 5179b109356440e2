// Puts either engine together from an experiment's settings.
#pragma once

#include <optional>
#include <span>

#include "experiments/config/config.hpp"
#include "models/flow/flow_engine.hpp"

namespace fabricsim {

// What one run is of. A rerun may have another fabric, other faults or fewer jobs.
struct Scenario {
  const Fabric& fabric;
  const Routes& routes;
  const ClusterSettings& settings;
  std::span<const PlacedJob* const> jobs;
};

Outcome run_with_packets(const Scenario& scenario, const RunOptions& options);

// The scenario has nothing that the flow engine refuses. `budget` is of packet-hops.
Outcome run_with_flows(const Scenario& scenario, std::optional<std::int64_t> budget,
                       const RunOptions& options);

// See FlowEngine::zoom.
std::optional<FlowEngine::Zoom> zoom_into(const Scenario& scenario,
                                          std::optional<std::int64_t> budget, std::size_t episode,
                                          const RunOptions& options);

}  // namespace fabricsim
