// One collective on one group, with its algorithm chosen. Any program can run it, any number of
// times and beside others:
//
//   run(collective.activity(member, next_id++), [this] { ... });   // in a StepProgram
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/placed_job.hpp"
#include "models/workloads/algorithm.hpp"
#include "models/workloads/job.hpp"

namespace fabricsim {

// As experiments name them.
std::vector<std::pair<std::string, Operation>> operations();
std::string_view name_of(Operation operation);

// What a CollectiveCall may name.
std::vector<std::string> algorithm_choices();
std::vector<std::string> protocol_choices();

// The names of the algorithms that can do it.
std::vector<std::string> algorithms_for(Operation operation);

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Operation operation, std::uint32_t ranks);

// The k-th hottest draws traffic in proportion to 1 / k^skew.
std::vector<double> zipf_weights(std::uint32_t ranks, double skew, RandomStream& random);

std::vector<Slice> shares_in_proportion(Bytes size, const std::vector<double>& weights);

class Collective {
 public:
  // Takes the fastest, by the α-β model, of the algorithms and protocols that `call` allows; its
  // algorithm is "auto", "best" or one of algorithms_for(call.operation). `given` holds the user's
  // α and β. Throws an InputError if two members that must talk have no path.
  Collective(std::shared_ptr<const Group> group, CollectiveCall call, const Costs& given = {});

  // The algorithm refers to the call.
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;

  const Algorithm& algorithm() const { return *algorithm_; }

  // Of any algorithm that it could have chosen.
  HostCosts host_costs() const { return host_costs_; }

  // Every member must use the same `id`.
  Activity activity(Member me, std::uint32_t id) const;

  // Between the job's ranks.
  void for_each_flow(const std::function<void(const FlowDemand&)>& visit) const;

  // The data in so many bytes of a flow.
  Bytes without_flags(Bytes sent) const {
    return sent * algorithm_->framing().payload / algorithm_->framing().line;
  }

  // All but the lower bound, which takes time in proportion to the flows.
  const Estimate& estimate() const { return estimate_; }

 private:
  void choose(const Costs& given);
  [[noreturn]] void refuse_missing_path() const;

  std::shared_ptr<const Group> group_;
  Operation operation_;
  CollectiveCall call_;
  std::unique_ptr<Algorithm> algorithm_;
  Estimate estimate_;
  HostCosts host_costs_{.launch = true};
};

}  // namespace fabricsim
