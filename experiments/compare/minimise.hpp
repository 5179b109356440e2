#pragma once

#include <functional>
#include <span>
#include <vector>

namespace fabricsim {

struct Bounds {
  double least;
  double most;
};

// Where `cost` is least, searching from the origin, which is within the bounds. The cost may jump,
// and may throw.
std::vector<double> minimise(std::span<const Bounds> bounds,
                             const std::function<double(std::span<const double>)>& cost);

}  // namespace fabricsim
