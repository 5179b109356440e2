#pragma once

#include "models/workloads/job.hpp"

namespace fabricsim {

// All the rounds of a prepared job, over the same connections. No barrier parts them: a rank starts
// its next round when it has finished one.
class RepeatedJob final : public PlacedJob {
 public:
  explicit RepeatedJob(const Job& job) : job_(&job) {}

  const std::vector<HostId>& hosts() const override { return job_->hosts(); }

  int traffic_class() const override { return job_->traffic_class(); }

  std::unique_ptr<RankProgram> program(RankId rank) const override;
  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const override;

  std::string description() const;
  Estimate estimate() const;

 private:
  const Job* job_;
};

}  // namespace fabricsim
