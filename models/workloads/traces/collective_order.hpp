#pragma once

#include "models/workloads/schedule/schedule.hpp"

namespace fabricsim {

// Makes one call of the k-th collective that each member of a communicator has in its file, and
// has it wait for the one before, as NCCL does. `wanted` gives an algorithm for the collectives
// that it can do, and a protocol. Throws an InputError if the members disagree.
void order_collectives(Schedule& trace, const CollectiveCall& wanted,
                       const Registry<Algorithm>& algorithms);

}  // namespace fabricsim
