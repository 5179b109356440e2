// Greedy placement, rerouting of single demands, and then chains of evictions. On a Clos a chain is
// the alternating path of bipartite edge colouring (Paull, 1962), which makes room for any demand
// of a permutation, one tier after the other.
#include "topologies/routing/path_planner.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/random.hpp"
#include "topologies/routing/link_loads.hpp"

namespace fabricsim {
namespace {

using DemandId = LinkLoads::DemandId;

constexpr double kTolerance = 1e-9;
constexpr int kMostPasses = 4;
constexpr int kMostFailuresInARow = 32;
constexpr std::int64_t kEffortForPasses = 200'000'000;
constexpr std::int64_t kEffortForChains = 4'000'000'000;

// No plan finishes before the busiest host link does, so a link within that time is no obstacle.
double host_bound(const Fabric& fabric, std::span<const Demand> demands) {
  std::vector<double> seconds(fabric.ports.size());
  for (const auto& [ends, size] : demands) {
    for (const PortId link : {ends.source, fabric.ports[ends.destination].peer_port}) {
      seconds[link] += 8 * size.real() / fabric.ports[link].rate.real();
    }
  }
  return std::ranges::max(seconds) * (1 + kTolerance);
}

class Planner {
 public:
  Planner(const Fabric& fabric, const Routes& routes, std::span<const Demand> demands)
      : fabric_(fabric),
        loads_(fabric, routes, demands),
        bound_(host_bound(fabric, demands)),
        largest_first_(demands.size()),
        top_tier_(std::ranges::max(fabric.nodes, {}, &Node::tier).tier) {
    std::iota(largest_first_.begin(), largest_first_.end(), 0);
    std::ranges::stable_sort(largest_first_, std::greater(),
                             [&](DemandId demand) { return demands[demand].size; });
  }

  std::vector<PathCode> plan() {
    for (const DemandId demand : largest_first_) {
      loads_.place(demand, loads_.cheapest(demand, random_.next()));
    }
    const std::int64_t greedy_effort = loads_.effort();
    reroute_singly(greedy_effort + kEffortForPasses);
    for (int tier = 1; tier <= top_tier_; ++tier) {
      while (relieve_tier(tier, greedy_effort + kEffortForChains)) {
      }
    }
    reroute_singly(loads_.effort() + kEffortForPasses);

    std::vector<PathCode> codes(largest_first_.size());
    for (DemandId demand = 0; demand < codes.size(); ++demand) {
      codes[demand] = loads_.path_of(demand).code;
    }
    return codes;
  }

 private:
  bool is_hot(PortId link) const {
    return loads_.busy_time(link) > bound_ && loads_.demands_on(link).size() > 1;
  }

  void reroute_singly(std::int64_t most_effort) {
    bool improved = true;
    for (int pass = 0; pass < kMostPasses && std::exchange(improved, false); ++pass) {
      for (const DemandId demand : largest_first_) {
        if (loads_.effort() > most_effort) return;
        const auto too_slow = [&](PortId link) { return loads_.busy_time(link) > bound_; };
        if (std::ranges::none_of(loads_.path_of(demand).links, too_slow)) continue;
        LinkLoads::Path old = loads_.lift(demand);
        LinkLoads::Path best = loads_.cheapest(demand, random_.next());
        const bool better = loads_.cost(demand, best, top_tier_) <
                            loads_.cost(demand, old, top_tier_) * (1 - kTolerance);
        loads_.place(demand, std::move(better ? best : old));
        improved |= better;
      }
    }
  }

  // Whether another sweep is worth its time.
  bool relieve_tier(int tier, std::int64_t most_effort) {
    int successes = 0;
    int failures = 0;
    int failures_in_a_row = 0;
    for (PortId link = 0; link < fabric_.ports.size(); ++link) {
      if (loads_.tier_of(link) != tier || !is_hot(link)) continue;
      const bool relieved = evict_from(link);
      ++(relieved ? successes : failures);
      failures_in_a_row = relieved ? 0 : failures_in_a_row + 1;
      if (failures_in_a_row > kMostFailuresInARow || loads_.effort() > most_effort) return false;
      // Where most chains fail, the links are too few rather than badly shared.
      if (failures > kMostFailuresInARow + successes) return false;
    }
    return successes > 0;
  }

  // Moves a demand off `link`, then another off the link that it overloads, and so on until this
  // tier is better off than before. Undoes it all if that never happens.
  bool evict_from(PortId link) {
    const int tier = loads_.tier_of(link);
    std::vector<std::pair<DemandId, LinkLoads::Path>> moved;
    double change = 0;
    while (link != LinkLoads::kNoLink && moved.size() < 2 * fabric_.switches()) {
      // The demand that has just arrived is the last on the link.
      const std::vector<DemandId>& users = loads_.demands_on(link);
      const DemandId demand = users[random_.below(users.size() - (moved.empty() ? 0 : 1))];
      moved.emplace_back(demand, loads_.lift(demand));
      const double before = loads_.cost(demand, moved.back().second, tier);
      LinkLoads::Path path = loads_.cheapest(demand, random_.next(), link);
      change += loads_.cost(demand, path, tier) - before;
      loads_.place(demand, std::move(path));
      if (change < -kTolerance * before) return true;
      link = hottest_new_link(loads_.path_of(demand), moved.back().second, tier);
    }
    for (; !moved.empty(); moved.pop_back()) {
      auto& [demand, old_path] = moved.back();
      loads_.lift(demand);
      loads_.place(demand, std::move(old_path));
    }
    return false;
  }

  PortId hottest_new_link(const LinkLoads::Path& path, const LinkLoads::Path& old, int tier) const {
    PortId hottest = LinkLoads::kNoLink;
    for (const PortId link : path.links) {
      if (loads_.tier_of(link) > tier || !is_hot(link) || std::ranges::count(old.links, link) > 0) {
        continue;
      }
      if (hottest == LinkLoads::kNoLink || loads_.busy_time(link) > loads_.busy_time(hottest)) {
        hottest = link;
      }
    }
    return hottest;
  }

  const Fabric& fabric_;
  LinkLoads loads_;
  double bound_;
  std::vector<DemandId> largest_first_;
  int top_tier_;
  RandomStream random_{0, "path planner"};
};

}  // namespace

std::vector<PathCode> plan_paths(const Fabric& fabric, const Routes& routes,
                                 std::span<const Demand> demands) {
  check_pinnable(routes);
  return Planner(fabric, routes, demands).plan();
}

}  // namespace fabricsim
