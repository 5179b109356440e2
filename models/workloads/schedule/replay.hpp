// Passes through a schedule without any engine. One rank stands for each class: that with the
// heaviest load, in the slowest group and on the slowest link.
#pragma once

#include "models/workloads/schedule/schedule_plan.hpp"

namespace fabricsim {

// Messages queue at their hosts' ports. A collective takes its formula's time from its last
// member's call, whatever else is running. Gives the α-β time and the links.
Estimate replay_by_formula(const SchedulePlan& plan);

// The same pass without the job's own α and β, which must not change what is simulated.
void observe_replay(const SchedulePlan& plan, TaskObserver& observer);

Time replay_without_network(const SchedulePlan& plan);

// The longest of: the bytes through any cut, the work of any stream, and a replay in which nothing
// waits but for its predecessors and for its own bytes at a port. Gives the size too.
void add_lower_bound(const SchedulePlan& plan, Estimate& estimate);

}  // namespace fabricsim
