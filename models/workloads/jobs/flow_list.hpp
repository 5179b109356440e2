#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/workloads/job.hpp"

namespace fabricsim {

struct ListedFlow {
  RankId source;
  RankId destination;
  Bytes size;
  Time start;  // after the job's `start` setting
};

// Flows that depend on nothing, each one message on a connection of its own. The job runs from the
// first start to the last ACK.
class FlowList : public Job {
 public:
  static constexpr Bytes kLargestFlow = 16'384_GiB;

  Time start() const override { return Job::start() + flows_.front().start; }

  HostCosts host_costs() const override { return {}; }

  std::unique_ptr<RankProgram> program(RankId rank) const override;
  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override;
  Estimate estimate() const override;

 protected:
  void plan(RandomStream random) override;

  // At least one, each between two different ranks.
  virtual std::vector<ListedFlow> list_flows(RandomStream& random) const = 0;

  const std::vector<ListedFlow>& flows() const { return flows_; }

 private:
  bool can_repeat() const final { return true; }

  std::vector<ListedFlow> flows_;                    // in order of start; the index is the channel
  std::vector<std::vector<std::uint32_t>> sent_by_;  // each rank
};

}  // namespace fabricsim
