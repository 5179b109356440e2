#pragma once

#include <vector>

#include "models/cluster/cluster.hpp"

namespace fabricsim {

// Changes links' rates and the switches' routes between windows, as the faults call for.
class LinkChanges {
 public:
  explicit LinkChanges(Cluster& cluster);

  // Call before each window with the time at which it begins. Returns the time at which it must
  // end.
  Time advance_to(Time now) {
    if (times_.back() <= now) apply(now);
    return times_.back();
  }

  // Flows are reported along their paths without the faults that begin or end during the run.
  void restore_routes() { cluster_.paths.keep_off({}, cluster_.faults.out_of_use()); }

 private:
  void apply(Time now);
  void reroute(const std::vector<PortId>& lost, const std::vector<PortId>& avoided);

  Cluster& cluster_;
  std::vector<Time> times_;  // still to come, latest first, from kNever
};

}  // namespace fabricsim
