#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/workloads/transformers/replica.hpp"

namespace fabricsim {

// An inference job's ranks, run with each operation and message taking its formula's time. The
// batches depend on those times, so a real run's traffic differs a little from this.
struct ServingReplay {
  Estimate estimate;                                     // all but the size and the lower bound
  std::map<std::string, std::vector<FlowDemand>> flows;  // of its messages, by what they are for
  std::vector<std::int64_t> calls;                       // of each operation
};

// With `given`, it heeds the job's own α and β.
ServingReplay replay_serving(const Job& job, const std::optional<Costs>& given);

}  // namespace fabricsim
