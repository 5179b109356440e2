#include "topologies/hop_counts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "topologies/graph_search.hpp"
#include "topologies/paths.hpp"

namespace fabricsim {
namespace {

constexpr std::uint32_t kAtOnce = 64;
constexpr int kHostLinks = 2;

// Breadth-first searches from up to 64 attachments at once, one to each bit of a word (Then et al.,
// VLDB 2014). Returns the hops to each switch, for each search in turn.
std::vector<std::vector<Hops>> search_together(const Neighbours& graph,
                                               std::span<const std::vector<std::uint32_t>> starts) {
  std::vector hops(starts.size(), std::vector(graph.size(), kUnreachable));
  std::vector<std::uint64_t> seen(graph.size());
  std::vector<std::uint64_t> arriving(graph.size());
  std::vector<std::uint32_t> reached;
  const auto arrive = [&](std::uint32_t at, std::uint64_t searches) {
    searches &= ~seen[at];
    if (searches == 0) return;
    if (arriving[at] == 0) reached.push_back(at);
    arriving[at] |= searches;
    seen[at] |= searches;
  };
  for (std::size_t search = 0; search < starts.size(); ++search) {
    for (const std::uint32_t leaf : starts[search]) arrive(leaf, std::uint64_t{1} << search);
  }
  std::vector<std::pair<std::uint32_t, std::uint64_t>> frontier;
  for (Hops depth = 0; !reached.empty(); ++depth) {
    frontier.clear();
    for (const std::uint32_t at : reached)
      frontier.emplace_back(at, std::exchange(arriving[at], 0));
    reached.clear();
    for (auto [at, searches] : frontier) {
      for (const std::uint32_t next : graph[at]) arrive(next, searches);
      for (; searches != 0; searches &= searches - 1) hops[std::countr_zero(searches)][at] = depth;
    }
  }
  return hops;
}

// Counts ordered pairs, by the hops between their leaves.
class HopCounter {
 public:
  HopCounter(const Fabric& fabric, const Routes& routes)
      : fabric_(fabric), routes_(routes), attachments_(fabric), pairs_(kUnreachable + 1) {}

  HopCounts count() {
    const Neighbours graph = switch_neighbours(switch_peers(fabric_));
    if (fabric_.regularity.leaves_alike) {
      count_by_symmetry(graph);
    } else {
      count_by_search(graph);
    }
    pairs_[0] -= fabric_.hosts;
    if (routes_.pxn_rails() > 1 && rails_are_apart(fabric_)) relay_across_rails();

    for (Hops hops = 0; hops < kUnreachable; ++hops) {
      if (pairs_[hops] > 0) counts_.pairs[hops + kHostLinks] = pairs_[hops] / 2;
    }
    if (within_servers_ > 0) counts_.pairs[fabric_.scale_up->mesh ? 1 : 2] += within_servers_ / 2;
    counts_.unreachable = pairs_[kUnreachable] / 2;
    return counts_;
  }

 private:
  void count_by_search(const Neighbours& graph) {
    Neighbours members(attachments_.leaves.size());
    for (HostId host = 0; host < fabric_.hosts; ++host) {
      members[attachments_.of_host[host]].push_back(host);
    }
    const std::span starts(attachments_.leaves);
    for (std::size_t first = 0; first < starts.size(); first += kAtOnce) {
      std::size_t source = first;
      const std::size_t count = std::min<std::size_t>(kAtOnce, starts.size() - first);
      for (const auto& hops : search_together(graph, starts.subspan(first, count))) {
        tally(source, attachments_.hosts[source], hops);
        for (const HostId host : members[source++]) {
          take_scale_up(host, [&](HostId mate) { return to(attachments_.of_host[mate], hops); });
        }
      }
    }
  }

  // One search stands for all. Such a fabric's routes are shortest, so they measure a server.
  void count_by_symmetry(const Neighbours& graph) {
    tally(0, fabric_.hosts, hops_from(graph, attachments_.leaves[0]));
    for (HostId host = 0; host < fabric_.hosts; ++host) {
      take_scale_up(host, [&](HostId mate) {
        return shortest_path(fabric_, routes_, host, mate).size() - kHostLinks;
      });
    }
  }

  Hops to(std::size_t attachment, const std::vector<Hops>& hops) const {
    Hops least = kUnreachable;
    for (const std::uint32_t leaf : attachments_.leaves[attachment]) {
      least = std::min(least, hops[leaf]);
    }
    return least;
  }

  void tally(std::size_t source, std::int64_t senders, const std::vector<Hops>& hops) {
    for (std::size_t target = 0; target < attachments_.hosts.size(); ++target) {
      const Hops apart = to(target, hops);
      pairs_[apart] += senders * attachments_.hosts[target];
      if (apart == kUnreachable || apart <= farthest_) continue;
      farthest_ = apart;
      counts_.far_source = attachments_.first_host[source];
      counts_.far_destination = attachments_.first_host[target];
    }
  }

  // Takes back what was tallied from `host` to the other GPUs of its scale-up domain.
  void take_scale_up(HostId host, auto hops_to) {
    if (!fabric_.scale_up) return;
    const std::uint32_t domain = fabric_.domain_of(host);
    const HostId end = fabric_.first_in_domain(domain + 1);
    for (HostId mate = fabric_.first_in_domain(domain); mate < end; ++mate) {
      if (mate == host) continue;
      --pairs_[hops_to(mate)];
      ++within_servers_;
    }
  }

  // Each pair on one rail also serves the other rails of the source's server, two hops away.
  void relay_across_rails() {
    for (int hops = farthest_; hops >= 0; --hops) {
      const std::int64_t relayed = pairs_[hops] * (fabric_.rails() - 1);
      pairs_[hops + 2] += relayed;
      pairs_[kUnreachable] -= relayed;
    }
  }

  const Fabric& fabric_;
  const Routes& routes_;
  Attachments attachments_;
  std::vector<std::int64_t> pairs_;
  std::int64_t within_servers_ = 0;
  Hops farthest_ = 0;
  HopCounts counts_;
};

}  // namespace

double HopCounts::mean() const {
  double hops = 0;
  double count = 0;
  for (const auto& [length, number] : pairs) {
    hops += length * static_cast<double>(number);
    count += static_cast<double>(number);
  }
  return count > 0 ? hops / count : 0;
}

HopCounts count_hops(const Fabric& fabric, const Routes& routes) {
  return HopCounter(fabric, routes).count();
}

}  // namespace fabricsim
