// NVLink SHARP. Each of a server's g GPUs owns a part of the buffer, reads its sum through the
// switch, and writes it back through the switch to all. A port so carries 1 + 1/g buffers each way.
// Here the parts go from GPU to GPU, in messages that are shrunk to put just that on every port.
// With several servers, the owners of a part all-reduce it over two trees in between.
#include <algorithm>
#include <cmath>

#include "models/workloads/algorithm.hpp"
#include "models/workloads/collectives/server_trees.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Nvls : public Algorithm {
 public:
  bool supports(Operation operation) const override { return operation == Operation::kAllReduce; }

  bool run_by_nccl() const override { return true; }

  std::string_view lacks() const override {
    if (!has_switch())
      return "GPUs that share a scale-up switch that reduces (topology.scale_up_reduces)";
    return group().server_count() > 1 ? "ranks in one server, where nvls_tree takes several" : "";
  }

  bool speaks(const NcclProtocol& protocol) const override { return !protocol.has_flags(); }

  Chunking chunking() const override { return Chunking::kRounds; }

  std::uint32_t strands() const override { return 3 * trees(); }

  Steps steps(Member me, std::uint32_t strand) const override {
    const std::uint32_t tree = strand % trees();
    return strand < trees() ? contribute(me, tree) : own(me, tree, strand < 2 * trees());
  }

  Seconds alpha_beta(const Costs& costs) const override {
    const auto count = static_cast<double>(rounds());
    const double round = call().size.real() / count;
    const auto through_switch = [&](double times) {
      return switch_reduction_time(costs, group().scale_up_link(), round / trees(),
                                   round * (gpus() + 1) / (2 * gpus()), times);
    };
    if (trees() == 1) return through_switch(count);
    Costs between = costs;
    between.copy_per_byte = 0;
    const Pipeline path{.scale_out = branch_,
                        .chunk = round / (trees() * gpus()),
                        .channels_per_nic = trees() * std::ceil(1.0 * gpus() / group().rails())};
    const auto over_trees = [&](double times) {
      return tree_time(between, path, times, group().server_count());
    };
    return std::max(through_switch(count) + over_trees(1), through_switch(1) + over_trees(count));
  }

  LinkModel scale_out_link() const override { return branch_.link; }

 protected:
  bool has_switch() const { return gpus() > 1 && group().platform().fabric->scale_up->reduces; }

  std::uint32_t gpus() const { return group().largest_server(); }

 private:
  void lay_out() override { branch_ = deepest_branch(group()); }

  Seconds copy_cost() const override {
    const std::optional<Rate> rate = group().platform().stack.reduction_rate;
    return rate && plan().chunk != kUnlimited ? trees() * per_byte(*rate) : 0;
  }

  std::uint32_t trees() const { return group().server_count() > 1 ? 2 : 1; }

  std::int64_t rounds() const {
    return std::max<std::int64_t>(
        1, pieces(call().size / (std::int64_t{channels()} * gpus()), plan().chunk));
  }

  Slice round_of(std::uint32_t tree, std::int64_t round) const {
    return buffer().part(tree, trees()).part(round, rounds());
  }

  Slice part_of(Member owner, Slice round) const {
    return round.part(group().index_in_server(owner), gpus());
  }

  // Each starts with its own neighbour, so that no two meet at one port.
  Member mate(Member me, std::uint32_t shift) const {
    return group().servers()[group().server_of(me)][(group().index_in_server(me) + shift) % gpus()];
  }

  Step through_switch(Step step, std::uint32_t channel) const {
    return step.on(channel).carrying(
        Bytes(pieces(step.data.size * (gpus() + 1), Bytes(2 * (gpus() - 1)))));
  }

  Steps contribute(Member me, std::uint32_t tree) const {
    for (std::int64_t index = 0; index < rounds(); ++index) {
      const Slice round = round_of(tree, index);
      co_yield copy(round);
      for (std::uint32_t shift = 1; shift < gpus(); ++shift) {
        const Member owner = mate(me, shift);
        co_yield through_switch(Step::send(owner, part_of(owner, round)), trees() + tree);
      }
    }
    for (std::int64_t index = 0; index < rounds(); ++index) {
      for (std::uint32_t shift = 1; shift < gpus(); ++shift) {
        const Member owner = mate(me, shift);
        co_yield through_switch(Step::receive(owner, part_of(owner, round_of(tree, index))), tree);
      }
    }
  }

  // One strand sums my part on its way to the root, and another hands it down and out.
  Steps own(Member me, std::uint32_t tree, bool reducing) const {
    const Relatives relatives = relatives_on_rail(group(), me, tree);
    for (std::int64_t index = 0; index < rounds() && (reducing || relatives.parent); ++index) {
      const Slice round = round_of(tree, index);
      const Slice part = part_of(me, round);
      if (reducing) {
        for (std::uint32_t shift = 1; shift < gpus(); ++shift) {
          co_yield through_switch(Step::reduce(mate(me, shift), part), trees() + tree);
        }
        co_yield Step::compute(copy_time(round.size));
        for (const Member child : relatives.children) co_yield Step::reduce(child, part).on(tree);
      } else {
        co_yield Step::receive(*relatives.parent, part).on(tree);
      }
      co_yield synchronise();
      if (reducing && relatives.parent) {
        co_yield Step::send(*relatives.parent, part).on(tree);
        continue;
      }
      for (const Member child : relatives.children) co_yield Step::send(child, part).on(tree);
      for (std::uint32_t shift = 1; shift < gpus(); ++shift) {
        co_yield through_switch(Step::send(mate(me, shift), part), tree);
      }
    }
  }

  Leg branch_;
};

class NvlsTree final : public Nvls {
 public:
  std::string_view lacks() const override {
    if (!has_switch()) return Nvls::lacks();
    const bool fits = group().server_count() > 1 && ranks() == gpus() * group().server_count();
    return fits ? "" : "several servers with as many ranks in each";
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, Nvls>();
template std::unique_ptr<Algorithm> create<Algorithm, NvlsTree>();

}  // namespace fabricsim
