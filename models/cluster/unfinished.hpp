// Why a run did not finish, in words.
#pragma once

#include <string>
#include <vector>

#include "models/cluster/cluster.hpp"

namespace fabricsim {

// Who waits for what, in a few lines; none if every rank has finished.
std::vector<std::string> waiting_ranks(const Cluster& cluster);

std::string describe_failure(const Cluster& cluster, const Failure& failure);

}  // namespace fabricsim
