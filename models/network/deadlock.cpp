#include "models/network/deadlock.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace fabricsim {
namespace {

// A switch, by its index among switches, and one of its queues or accounts.
using Place = std::pair<std::uint32_t, std::uint32_t>;

class DeadlockSearch {
 public:
  DeadlockSearch(const Network& network, std::span<const Switch> switches)
      : fabric_(network.fabric), lanes_(network.lanes), switches_(switches) {}

  // A queue of a cycle holds packets of a paused ingress, so only pausing switches have any.
  void add_paused_queues(Time since, Time now) {
    for (std::uint32_t index = 0; index < switches_.size(); ++index) {
      if (!switches_[index].may_be_holding_back()) continue;
      const auto queues = switches_[index].queues();
      for (std::uint32_t number = 0; number < queues.size(); ++number) {
        const Switch::Queue& queue = queues[number];
        if (queue.packets.empty() || queue.pause.since() > since || queue.pause.until() <= now)
          continue;
        if (fabric_.is_host(fabric_.ports[port_of({index, number})].peer)) continue;
        const auto [peer, account] = paused_by({index, number});
        if (switches_[peer].holding_back_since(account) <= since) stuck_.insert({index, number});
      }
    }
  }

  void remove_those_that_could_drain() {
    for (std::size_t removed = 1; removed > 0;) {
      std::map<std::uint32_t, std::vector<bool>> freed;
      for (const Place& queue : stuck_) {
        const std::uint32_t peer = paused_by(queue).first;
        if (freed.contains(peer)) continue;
        freed[peer] = switches_[peer].accounts_freed_by_draining(
            [&](std::uint32_t number) { return stuck_.contains({peer, number}); });
      }
      removed = std::erase_if(stuck_, [&](const Place& queue) -> bool {
        const auto [peer, account] = paused_by(queue);
        return freed.at(peer)[account];
      });
    }
  }

  std::vector<PortId> cycle() const {
    if (stuck_.empty()) return {};
    std::vector<Place> walk;
    Place queue = *stuck_.begin();
    for (; std::ranges::find(walk, queue) == walk.end(); queue = waits_for(queue)) {
      walk.push_back(queue);
    }
    walk.erase(walk.begin(), std::ranges::find(walk, queue));
    std::vector<PortId> ports(walk.size());
    std::ranges::transform(walk, ports.begin(), [&](const Place& place) { return port_of(place); });
    std::ranges::rotate(ports, std::ranges::min_element(ports));
    return ports;
  }

 private:
  PortId port_of(Place queue) const {
    return fabric_.first_port[fabric_.hosts + queue.first] + queue.second / lanes_;
  }

  Place paused_by(Place queue) const {
    const Port& port = fabric_.ports[port_of(queue)];
    return {port.peer - fabric_.hosts,
            fabric_.index_of(port.peer_port) * lanes_ + queue.second % lanes_};
  }

  // The stuck queue with most of the packets that keep this one paused. An empty account would
  // resume, so there is one.
  Place waits_for(Place queue) const {
    const auto [peer, account] = paused_by(queue);
    Place fullest;
    std::uint32_t most = 0;
    for (auto next = stuck_.lower_bound({peer, 0}); next != stuck_.end() && next->first == peer;
         ++next) {
      const Fifo<Packet>& packets = switches_[peer].queues()[next->second].packets;
      std::uint32_t held = 0;
      for (std::uint32_t i = 0; i < packets.size(); ++i) {
        held += switches_[peer].ingress_account(packets[i]) == account ? 1 : 0;
      }
      if (held > most) fullest = *next;
      most = std::max(most, held);
    }
    return fullest;
  }

  const Fabric& fabric_;
  std::uint32_t lanes_;
  std::span<const Switch> switches_;
  std::set<Place> stuck_;
};

}  // namespace

Time settling_time(const Network& network) {
  Time longest_delay;
  Rate slowest = Rate::max();
  for (const Port& port : network.fabric.ports) {
    longest_delay = std::max(longest_delay, port.delay);
    slowest = std::min(slowest, port.rate);
  }
  const Time waiting = transmission_time(network.wire.largest_frame() * 4, slowest);
  // The floor keeps searches rare beside the work of simulating.
  return std::max(50_us, (longest_delay + network.switches.latency + waiting) * 2);
}

std::vector<PortId> find_deadlock(const Network& network, std::span<const Switch> switches,
                                  Time since, Time now) {
  DeadlockSearch search(network, switches);
  search.add_paused_queues(since, now);
  search.remove_those_that_could_drain();
  return search.cycle();
}

}  // namespace fabricsim
