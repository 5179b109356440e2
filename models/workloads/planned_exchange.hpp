#pragma once

#include <memory>
#include <vector>

#include "models/exchange.hpp"
#include "models/workloads/job.hpp"

namespace fabricsim {

// Where a job runs, and how its collectives are planned.
struct Site {
  Platform platform;
  std::vector<HostId> hosts;
  Costs given;  // the user's α and β
  std::shared_ptr<const Tuner> tuner;
  Registry<Algorithm> algorithms;

  LinkModel link(RankId from, RankId to) const {
    return given.on(link_between(platform, hosts[from], hosts[to]));
  }
};

// An exchange with what the α-β model says of it. Unlike `form`, these heed the user's α and β.
class PlannedExchange : public Exchange {
 public:
  Form formula;
  Estimate estimate;  // all but the lower bound
  HostCosts host_costs;
};

}  // namespace fabricsim
