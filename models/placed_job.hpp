#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "models/rank_program.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

// All that one flow will carry.
struct FlowDemand {
  RankId source;
  RankId destination;
  std::uint32_t channel = 0;
  Bytes size;
};

// One for each source, destination and channel, in that order, with their sizes summed.
std::vector<FlowDemand> merged(std::vector<FlowDemand> flows);

// A job as the simulation sees it.
class PlacedJob {
 public:
  virtual ~PlacedJob() = default;

  // The host of each rank.
  virtual const std::vector<HostId>& hosts() const = 0;

  virtual int traffic_class() const { return 0; }

  // A fresh program, for one run.
  virtual std::unique_ptr<RankProgram> program(RankId rank) const = 0;

  // Each flow once, without simulating: for reachability, path planning and progress.
  virtual void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const = 0;
};

}  // namespace fabricsim
