// Central planning of pinned paths.
#pragma once

#include <span>
#include <vector>

#include "topologies/paths.hpp"

namespace fabricsim {

struct Demand {
  Endpoints endpoints;
  Bytes size;
};

// A path for each demand, chosen to even out the links' load as if all ran at once.
std::vector<PathCode> plan_paths(const Fabric& fabric, const Routes& routes,
                                 std::span<const Demand> demands);

}  // namespace fabricsim
