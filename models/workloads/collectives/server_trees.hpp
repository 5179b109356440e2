// Two binary trees over the servers, in which the leaves of one are the inner nodes of the other
// (Sanders, Speck and Träff, 2009), numbered as in NCCL's src/graph/trees.cc.
#pragma once

#include <optional>
#include <vector>

#include "models/analytic/collective_forms.hpp"
#include "models/workloads/group.hpp"

namespace fabricsim {

struct Relatives {
  std::optional<Member> parent;
  std::vector<Member> children;
};

// Among the members that have the same place in their servers. Even and odd trees differ.
Relatives relatives_on_rail(const Group& group, Member me, std::uint32_t tree);

Leg deepest_branch(const Group& group);

}  // namespace fabricsim
