#include "models/analytic/flow_form.hpp"

#include <algorithm>

#include "topologies/bandwidth.hpp"

namespace fabricsim {
namespace {

// A flow that a slower hop holds back leaves the rest of a host's port to others.
Seconds occupancy(const Fabric& fabric, LinkModel link, HostId host, double size) {
  link.per_wire_byte =
      link.within_server
          ? 0
          : std::min(link.per_wire_byte, link.ports * per_byte(injection_rate(fabric, host)));
  return link.serialisation(size);
}

}  // namespace

FlowTimer::FlowTimer(const Platform& platform, const Costs& costs)
    : platform_(&platform), costs_(&costs), nics_(platform.fabric->hosts), scale_up_ports_(nics_) {}

FlowTimer::Times FlowTimer::add(const TimedFlow& flow) {
  const Fabric& fabric = *platform_->fabric;
  const LinkModel link = costs_->on(link_between(*platform_, flow.source, flow.destination));
  const double size = flow.size.real();
  const Seconds start = in_seconds(flow.start);
  const HostId sender = platform_->routes->relay(flow.source, flow.destination);
  std::vector<BusyUntil>& ports = link.within_server ? scale_up_ports_ : nics_;
  Seconds& out = ports[sender].out;
  Seconds& in = ports[flow.destination].in;
  out = std::max(out, start) + occupancy(fabric, link, sender, size);
  in = std::max(in, start) + occupancy(fabric, link.at_receiver(), flow.destination, size);

  const Seconds arrival =
      std::max({out, in + link.message_gap, start + link.serialisation(size)}) + link.alpha(size);
  total_.last_acknowledged = std::max(total_.last_acknowledged, arrival + link.acknowledgement);
  std::optional<LinkModel>& longest = link.within_server ? total_.scale_up : total_.scale_out;
  if (!longest || link.latency > longest->latency) longest = link;
  return {arrival, arrival + link.acknowledgement};
}

FlowListTime flow_list_time(const Platform& platform, const Costs& costs,
                            std::span<const TimedFlow> flows) {
  FlowTimer timer(platform, costs);
  for (const TimedFlow& flow : flows) timer.add(flow);
  return timer.total();
}

}  // namespace fabricsim
