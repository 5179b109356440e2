#pragma once

#include "models/backend.hpp"
#include "models/cluster/cluster_settings.hpp"
#include "topologies/routes.hpp"

namespace fabricsim {

// Runs jobs on a fabric, packet by packet.
class PacketEngine final : public Backend {
 public:
  // All three outlive it.
  PacketEngine(const Fabric& fabric, const Routes& routes, const ClusterSettings& settings)
      : fabric_(fabric), routes_(routes), settings_(settings) {}

  Outcome run(std::span<const PlacedJob* const> jobs, const RunOptions& options) const override;

 private:
  const Fabric& fabric_;
  const Routes& routes_;
  const ClusterSettings& settings_;
};

}  // namespace fabricsim
