// For jobs whose work arrives at random.
#pragma once

#include <cmath>

#include "sim/random.hpp"

namespace fabricsim {

// Seconds until the next event of a Poisson process.
inline double poisson_gap(double per_second, RandomStream& random) {
  return -std::log(1 - random.uniform()) / per_second;
}

}  // namespace fabricsim
