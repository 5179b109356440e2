#pragma once

#include <functional>
#include <span>
#include <vector>

#include "models/placed_job.hpp"
#include "models/records.hpp"

namespace fabricsim {

// When each job ends if the others send nothing, on the same hosts and paths; empty unless
// `together` completed. If one of these runs does not complete, `together` takes its status.
std::vector<Time> ends_alone(std::span<const PlacedJob* const> jobs,
                             const std::function<Outcome(std::span<const PlacedJob* const>)>& run,
                             Outcome& together);

}  // namespace fabricsim
