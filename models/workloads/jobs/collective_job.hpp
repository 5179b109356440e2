#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/workloads/collective.hpp"
#include "models/workloads/schedule/scheduled_job.hpp"

namespace fabricsim {

// One collective on all the job's ranks. It ends when the last has the result.
class CollectiveJob final : public ScheduledJob {
 public:
  static constexpr Bytes kLargestSize = 16'384_GiB;

  std::string description() const override;
  Estimate estimate() const override;

  std::vector<JobFigure> figures(const Outcome& /*outcome*/, Time /*time*/) const override {
    return {};
  }

  const CollectiveCall& call() const { return call_; }

  const Collective& collective() const {
    return static_cast<const Collective&>(*planned().exchanges()[0]);
  }

  // Those that can do this call on these ranks.
  std::vector<std::string> able_algorithms() const {
    return algorithms_for(*planned().group(0, 0), call_, models().algorithms);
  }

  // With another size and algorithm: its collective, and one round of the whole job. Each throws a
  // SettingError.
  Collective collective_with(Bytes size, std::string algorithm) const;
  CollectiveJob with(Bytes size, std::string algorithm) const;

 private:
  void declare_own(const Parameters& parameters) override;
  Schedule write_schedule(RandomStream& random) override;
  CollectiveCall call_with(Bytes size, std::string algorithm) const;

  CollectiveCall call_;
  std::optional<double> skew_;
  std::vector<double> weights_;  // of each rank, as a destination; empty if they are alike
};

}  // namespace fabricsim
