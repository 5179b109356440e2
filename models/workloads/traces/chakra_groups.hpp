// Chakra's process groups, from the two places that give them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "models/rank_program.hpp"

namespace fabricsim {

// By name. An empty list is every rank.
using ProcessGroups = std::map<std::string, std::vector<RankId>>;

// ASTRA-sim's {"1": [0, 1, 2, 3]}.
ProcessGroups read_process_groups(const std::string& path);

// The JSON list of {"pg_name", "ranks"} that PyTorch wraps in a node's inputs. Its InputError has
// no place.
ProcessGroups process_groups_in(std::string_view inputs);

}  // namespace fabricsim
