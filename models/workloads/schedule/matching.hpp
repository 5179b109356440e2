#pragma once

#include "models/workloads/schedule/schedule_plan.hpp"

namespace fabricsim {

// Makes partners of each send and its receive, in the order of a replay by formula. With the pairs
// fixed, a run can neither hang on an unlucky order nor beat the lower bound. `schedule` is the
// plan's. Throws an InputError that names a dependency cycle or an unmatched receive.
void match_messages(const SchedulePlan& plan, Schedule& schedule);

}  // namespace fabricsim
