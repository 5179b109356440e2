#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/workloads/collective.hpp"
#include "models/workloads/job.hpp"

namespace fabricsim {

// One collective on all the job's ranks. It ends when the last has the result.
class CollectiveJob final : public Job {
 public:
  static constexpr Bytes kLargestSize = 16'384_GiB;

  std::unique_ptr<RankProgram> program(RankId rank) const override;
  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override;
  std::string description() const override;
  Estimate estimate() const override;
  std::vector<TrafficPart> traffic() const override;

  HostCosts host_costs() const override { return collective_->host_costs(); }

  const CollectiveCall& call() const { return call_; }

  const Collective& collective() const { return *collective_; }

  // The same prepared job with another size and algorithm. Throws a SettingError.
  CollectiveJob with(Bytes size, std::string algorithm) const;

 private:
  void declare_own(const Parameters& parameters) override;
  void plan(RandomStream random) override;
  void choose_algorithm();

  CollectiveCall call_;
  std::optional<double> skew_;
  std::vector<double> weights_;  // of each rank, as a destination; empty if they are alike
  std::shared_ptr<const Group> group_;
  std::shared_ptr<const Collective> collective_;
};

}  // namespace fabricsim
