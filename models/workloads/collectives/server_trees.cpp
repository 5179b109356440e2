#include "models/workloads/collectives/server_trees.hpp"

#include <bit>

namespace fabricsim {
namespace {

// The lowest set bit of a node is its height. Node 0 is the root, and has one child.
Relatives in_first_tree(std::uint32_t node, std::uint32_t nodes) {
  Relatives relatives;
  const std::uint32_t height = node == 0 ? std::bit_ceil(nodes) : node & -node;
  if (node != 0) {
    const std::uint32_t above = (node ^ height) | (2 * height);
    relatives.parent = above < nodes ? above : node ^ height;
    if (height > 1) relatives.children.push_back(node - height / 2);
  }
  std::uint32_t offset = height / 2;
  while (offset > 0 && node + offset >= nodes) offset /= 2;
  if (offset > 0) relatives.children.push_back(node + offset);
  return relatives;
}

// The first tree mirrored or, for an odd count, shifted by one.
Relatives in_second_tree(std::uint32_t node, std::uint32_t nodes) {
  const bool mirrored = nodes % 2 == 0;
  const auto renumber = [&](std::uint32_t& other) {
    other = mirrored ? nodes - 1 - other : (other + 1) % nodes;
  };
  Relatives relatives =
      in_first_tree(mirrored ? nodes - 1 - node : (node + nodes - 1) % nodes, nodes);
  if (relatives.parent) renumber(*relatives.parent);
  for (std::uint32_t& child : relatives.children) renumber(child);
  return relatives;
}

}  // namespace

Relatives relatives_on_rail(const Group& group, Member me, std::uint32_t tree) {
  const auto on_rail = [&](Member& server) {
    server = group.servers()[server][group.index_in_server(me)];
  };
  Relatives relatives =
      (tree % 2 == 0 ? in_first_tree : in_second_tree)(group.server_of(me), group.server_count());
  if (relatives.parent) on_rail(*relatives.parent);
  for (Member& child : relatives.children) on_rail(child);
  return relatives;
}

// It runs from the root through the powers of two down to server 1.
Leg deepest_branch(const Group& group) {
  const std::uint32_t depth = std::bit_width(group.server_count() - 1);
  const auto hop = [&](std::uint32_t level) {
    const std::uint32_t parent = level + 1 == depth ? 0 : 2U << level;
    return std::pair(group.servers()[1U << level][0], group.servers()[parent][0]);
  };
  return {group.mean_link(depth, hop), static_cast<double>(depth)};
}

}  // namespace fabricsim
