// What goes wrong during a run, and when, for any engine.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "topologies/fabric.hpp"

namespace fabricsim {

// A time in which a host takes data from each port of its NIC no faster than `rate`.
struct SlowSpell {
  Time start;
  Time end;
  Rate rate;
};

// A time in which a host's ranks send each message `delay` late.
struct StraggleSpell {
  Time start;
  Time end;
  Time delay;
};

// A time in which a link loses each frame with some probability; with 1, it is down.
struct LossSpell {
  Time start;
  Time end = kNever;
  double probability = 1;
};

// All that the faults of a run do, each from its start until its end. Ports are senders.
struct FaultPlan {
  struct SlowLink {
    PortId port;
    Time start;
    Time end;
    Rate rate;
  };

  // While routing keeps off this port's link.
  struct Detour {
    PortId port;
    Time start;
    Time end;
  };

  std::vector<std::pair<PortId, LossSpell>> losses;
  std::vector<SlowLink> slow_links;
  std::vector<Detour> detours;
  std::vector<std::pair<HostId, SlowSpell>> slow_receivers;
  std::vector<std::pair<HostId, StraggleSpell>> stragglers;

  // By which a host sends a message late.
  Time lateness(HostId host, Time now) const {
    Time delay;
    for (const auto& [straggler, spell] : stragglers) {
      if (straggler == host && spell.start <= now && now < spell.end) delay += spell.delay;
    }
    return delay;
  }

  // The ports that routing keeps off at `from`, and still does just before `until`; sorted.
  std::vector<PortId> avoided(Time from, Time until) const {
    std::vector<PortId> ports;
    for (const Detour& detour : detours) {
      if (detour.start <= from && until <= detour.end) ports.push_back(detour.port);
    }
    std::ranges::sort(ports);
    return ports;
  }

  // Those that it keeps off from the start, and for good.
  std::vector<PortId> out_of_use() const { return avoided(Time(), kNever); }
};

}  // namespace fabricsim
