// Two binary trees over the servers, in which the leaves of one are the inner nodes of the other
// (Sanders, Speck and Träff, 2009), numbered as in NCCL's src/graph/trees.cc. Within a server the
// GPUs form a chain. A channel reduces all its chunks to the root, and then broadcasts them.
#include <bit>
#include <optional>
#include <vector>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {
namespace {

struct Relatives {
  std::optional<std::uint32_t> parent;
  std::vector<std::uint32_t> children;
};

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

class DoubleBinaryTree final : public Algorithm {
 public:
  bool supports(Operation operation) const override { return operation == Operation::kAllReduce; }

  bool run_by_nccl() const override { return true; }

  Chunking chunking() const override { return Chunking::kPipeline; }

  std::uint32_t least_channels_per_rail() const override {
    return group().server_count() > 1 ? 2 : 1;
  }

  Steps steps(Member me, std::uint32_t channel) const override {
    const Relatives relatives = relatives_of(me, channel);
    const Slice data = buffer().part(channel, channels());
    const std::int64_t count = chunks();

    for (std::int64_t index = 0; index < count; ++index) {
      const Slice chunk = data.part(index, count);
      for (const Member child : relatives.children) co_yield Step::reduce(child, chunk);
      if (!relatives.parent) continue;
      co_yield copy(chunk);
      co_yield Step::send(*relatives.parent, chunk);
    }
    for (std::int64_t index = 0; index < count; ++index) {
      const Slice chunk = data.part(index, count);
      if (relatives.parent) co_yield Step::receive(*relatives.parent, chunk);
      if (!relatives.children.empty()) co_yield copy(chunk);
      for (const Member child : relatives.children) co_yield Step::send(child, chunk);
    }
  }

  // The channel's whole part goes once to each relative.
  void for_each_peer(Member me, std::uint32_t channel, const FlowVisitor& visit) const override {
    const Bytes size = buffer().part(channel, channels()).size;
    const std::int64_t count = chunks();
    const std::int64_t larger = size.count() % count;
    FlowDemand flow{.source = me, .channel = channel, .messages = 0};
    framing().add(flow, size / count + 1_B, larger);
    framing().add(flow, size / count, count - larger);
    Relatives relatives = relatives_of(me, channel);
    if (relatives.parent) relatives.children.push_back(*relatives.parent);
    for (const Member peer : relatives.children) {
      flow.destination = peer;
      visit(flow);
    }
  }

  Seconds alpha_beta(const Costs& costs) const override {
    const double chunk = call().size.real() / (1.0 * channels() * chunks());
    const Pipeline deepest = pipeline(group().largest_server() - 1, depth(), chunk);
    return 2 * tree_sweep_time(costs, deepest, chunks(), group().server_count());
  }

  LinkModel scale_out_link() const override { return branch_link_; }

 private:
  double copy_efficiency() const override { return nccl::kTreeCopyEfficiency; }

  void lay_out() override {
    // The deepest branch runs from the root through the powers of two down to server 1.
    branch_link_ = group().mean_link(depth(), [&](std::uint32_t level) {
      const std::uint32_t parent = level + 1 == depth() ? 0 : 2U << level;
      return std::pair(group().servers()[1U << level][0], group().servers()[parent][0]);
    });
  }

  std::uint32_t depth() const { return std::bit_width(group().server_count() - 1); }

  std::int64_t chunks() const { return framing().messages(buffer().part(0, channels()).size); }

  // A server's chain starts at the GPU on the channel's rail, which talks to the other servers.
  Relatives relatives_of(Member me, std::uint32_t channel) const {
    const std::uint32_t rail = channel % group().rails();
    const std::vector<Member>& mates = group().servers()[group().server_of(me)];
    const std::size_t index = group().index_in_server(me);
    Relatives relatives;
    if (index == rail) {
      const auto tree = channel / group().rails() % 2 == 0 ? in_first_tree : in_second_tree;
      relatives = tree(group().server_of(me), group().server_count());
      if (relatives.parent) relatives.parent = group().servers()[*relatives.parent][rail];
      for (std::uint32_t& child : relatives.children) child = group().servers()[child][rail];
    } else {
      relatives.parent = mates[(index + mates.size() - 1) % mates.size()];
    }
    const std::size_t next = (index + 1) % mates.size();
    if (next != rail) relatives.children.push_back(mates[next]);
    return relatives;
  }

  LinkModel branch_link_;
};

template std::unique_ptr<Algorithm> create<Algorithm, DoubleBinaryTree>();

}  // namespace fabricsim
