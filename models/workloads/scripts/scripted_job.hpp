#pragma once

#include <string>
#include <vector>

#include "models/workloads/job.hpp"
#include "models/workloads/scripts/script.hpp"

namespace fabricsim {

// A job whose round is one step of compute and exchanges. It ends when its last rank has.
class ScriptedJob : public Job {
 public:
  static constexpr Bytes kLargestExchange = 1024_GiB;

  std::unique_ptr<RankProgram> program(RankId rank) const final;
  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const final;
  Estimate estimate() const final;
  HostCosts host_costs() const final;
  std::vector<TrafficPart> traffic() const final;
  std::vector<JobFigure> figures(const Outcome& outcome, Time time) const override;

 protected:
  virtual Script write_script(RandomStream& random) = 0;

  // What its exchanges can be for.
  virtual std::vector<std::string> parts() const = 0;

  const Script& script() const { return script_; }

  Site site() const { return {platform(), hosts(), given_costs()}; }

  // `setting` is the one to blame if an exchange would be larger than kLargestExchange.
  Bytes checked_size(double bytes, std::string_view setting) const;

  // Of one round, from the time of all.
  Time step_time(Time time) const { return time == kNever ? kNever : time / repeat(); }

 private:
  void plan(RandomStream random) final;
  void merge_flows();
  std::vector<std::pair<const Exchange*, std::int64_t>> uses_of_exchanges() const;

  Script script_;
  std::vector<FlowDemand> flows_;
};

// Whole numbers, largest first and as near each other as can be, whose product is `ranks`.
std::vector<int> squarest_grid(int ranks, int dimensions);

}  // namespace fabricsim
