#include "models/cluster/link_changes.hpp"

#include <algorithm>
#include <functional>

namespace fabricsim {

LinkChanges::LinkChanges(Cluster& cluster) : cluster_(cluster), times_{kNever} {
  for (const auto& link : cluster.faults.slow_links)
    times_.insert(times_.end(), {link.start, link.end});
  for (const auto& link : cluster.faults.detours)
    times_.insert(times_.end(), {link.start, link.end});
  std::ranges::sort(times_, std::greater());
}

void LinkChanges::apply(Time now) {
  while (times_.back() <= now) times_.pop_back();
  const auto in_force = [&](const auto& spell) { return spell.start <= now && now < spell.end; };

  const FaultPlan& faults = cluster_.faults;
  for (const FaultPlan::SlowLink& link : faults.slow_links) {
    Rate rate = cluster_.network.fabric.ports[link.port].rate;
    for (const FaultPlan::SlowLink& spell : faults.slow_links) {
      if (spell.port == link.port && in_force(spell)) rate = std::min(rate, spell.rate);
    }
    cluster_.transmitter(link.port).byte_time = ByteTime(rate);
  }

  // An open connection does not move, so it shuns no port that will come back.
  reroute(faults.avoided(now, kNever), faults.avoided(now, now + 1_ps));
}

void LinkChanges::reroute(const std::vector<PortId>& lost, const std::vector<PortId>& avoided) {
  cluster_.paths.keep_off(lost, avoided);
  for (Switch& node : cluster_.switches) node.reroute(cluster_.paths.routes());
}

}  // namespace fabricsim
