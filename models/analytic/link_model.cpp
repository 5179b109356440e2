#include "models/analytic/link_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "sim/errors.hpp"
#include "topologies/paths.hpp"

namespace fabricsim {
namespace {

constexpr Bytes kRelayedSlice = 256_KiB;

Bytes whole(double size) { return Bytes(static_cast<std::int64_t>(std::ceil(size))); }

LinkModel scale_up_link(const Platform& platform) {
  const Fabric& fabric = *platform.fabric;
  return {.within_server = true,
          .latency = in_seconds(platform.stack.scale_up_latency + fabric.scale_up->delay),
          .per_payload_byte = per_byte(fabric.scale_up_port_rate())};
}

LinkModel network_link(const Platform& platform, HostId source, HostId destination) {
  const Fabric& fabric = *platform.fabric;
  const HostStack& stack = platform.stack;
  const std::vector<Endpoints> endpoints = platform.routes->endpoints(source, destination);
  if (endpoints.empty()) return {.latency = std::numeric_limits<Seconds>::infinity()};

  LinkModel link{.per_payload_byte = stack.bandwidth ? per_byte(*stack.bandwidth) : 0,
                 .message_gap = in_seconds(stack.message_gap),
                 .ports = static_cast<double>(endpoints.size()),
                 .wire = platform.wire};
  Time flight;
  Seconds every_hop = 0;
  for (const PortId id : usual_path(fabric, *platform.routes, endpoints.front())) {
    const Port& port = fabric.ports[id];
    flight += port.delay + (fabric.is_host(port.node) ? Time() : platform.switch_latency);
    every_hop += per_byte(port.rate);
    link.per_wire_byte = std::max(link.per_wire_byte, per_byte(port.rate));
  }
  link.latency = in_seconds(stack.send_latency + flight + stack.receive_latency);
  link.forwarding = every_hop - link.per_wire_byte;
  link.acknowledgement = in_seconds(flight - stack.receive_latency) +
                         every_hop * (platform.wire.ack + platform.wire.gap).real();
  return link;
}

}  // namespace

void check_fits_clock(Seconds seconds) {
  if (seconds <= kLongestJob) return;
  throw InputError(fmt::format(
      "a job would take {:.3g} s, and the clock ends at {:g} s; use less data or faster links",
      seconds, kLongestJob));
}

Time to_time(Seconds seconds) {
  check_fits_clock(seconds);
  return (1_s).scaled(seconds);
}

Time to_time_below(Seconds seconds) {
  return std::max(to_time(seconds * (1 - 1e-9)) - 1_ps, Time());
}

Seconds LinkModel::alpha(double size) const {
  const double first = std::min(size, chunk.real()) * expansion;
  const Bytes packet = std::min(whole(first / ports), wire.mtu);
  // The gap after the last message, which `serialisation` counts, delays nothing.
  return latency - message_gap + forwarding * wire.on_wire(packet).real() +
         relaying * std::min(first, kRelayedSlice.real());
}

Seconds LinkModel::serialisation(double size) const {
  const auto message = [&](double payload) {
    const double per_port = payload * expansion / ports;
    return message_gap + std::max(per_wire_byte * wire.on_wire(whole(per_port)).real(),
                                  per_payload_byte * per_port);
  };
  if (size <= chunk.real()) return message(size);
  const double full = std::ceil(size / chunk.real()) - 1;
  return full * message(chunk.real()) + message(size - full * chunk.real());
}

double LinkModel::bandwidth_delay_product() const {
  return (alpha(wire.mtu.real()) + acknowledgement) * ports /
         (expansion * std::max(per_wire_byte, per_payload_byte));
}

AlphaBeta LinkModel::figures() const {
  const double transfer = (1_GiB).real();
  return {to_time(alpha(wire.mtu.real()) + message_gap),
          Rate::nearest(8 * transfer / serialisation(transfer))};
}

LinkModel link_between(const Platform& platform, HostId source, HostId destination) {
  const Fabric& fabric = *platform.fabric;
  if (fabric.share_scale_up(source, destination)) {
    return scale_up_link(platform);
  }
  const HostId relay = platform.routes->relay(source, destination);
  LinkModel link = network_link(platform, relay, destination);
  if (relay != source) {
    link.latency += in_seconds(fabric.scale_up->delay);
    link.relaying = per_byte(fabric.scale_up_port_rate());
    link.per_payload_byte = std::max(link.per_payload_byte, link.relaying * link.ports);
  }
  return link;
}

void require_path(const Platform& platform, HostId source, HostId destination) {
  if (std::isfinite(link_between(platform, source, destination).latency)) return;
  throw InputError(fmt::format(
      "{} must send to {}, but the fabric has no path between them; add links or move the job",
      platform.fabric->node_name(source), platform.fabric->node_name(destination)));
}

LinkModel Costs::on(LinkModel link) const {
  link.expansion = expansion;
  link.chunk = chunk;
  if (!link.within_server) link.latency += proxy;
  const GivenLink& given = link.within_server ? scale_up : scale_out;

  if (given.bandwidth) {
    link.per_payload_byte = per_byte(*given.bandwidth);
    link.per_wire_byte = link.message_gap = 0;
    link.ports = 1;
  }
  if (given.alpha && std::isfinite(link.latency)) {
    link.latency = in_seconds(*given.alpha);
    link.forwarding = link.relaying = link.message_gap = 0;
  }
  return link;
}

}  // namespace fabricsim
