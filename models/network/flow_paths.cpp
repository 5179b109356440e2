#include "models/network/flow_paths.hpp"

#include <fmt/core.h>

#include "sim/errors.hpp"

namespace fabricsim {
namespace {

class IdlePorts final : public PortLoads {
  Time backlog(PortIndex /*port*/, Time /*now*/) const override { return {}; }
};

}  // namespace

FlowPaths::FlowPaths(const Network& network, int connections_per_peer,
                     std::span<const PlacedJob* const> jobs, bool all_jobs)
    : network_(network), connections_per_peer_(connections_per_peer) {
  planned_entropy_ = network.balancer.plan(network.fabric, network.routes, all_jobs,
                                           [&] { return list_connections(jobs); });
}

std::vector<PlannedConnection> FlowPaths::list_connections(
    std::span<const PlacedJob* const> jobs) const {
  std::vector<PlannedConnection> connections;
  for (std::uint32_t job = 0; job < jobs.size(); ++job) {
    const std::vector<HostId>& hosts = jobs[job]->hosts();
    jobs[job]->for_each_flow([&](const FlowDemand& flow) {
      const FlowPlan planned = plan({job, flow.source, flow.destination, flow.channel},
                                    hosts[flow.source], hosts[flow.destination]);
      for (const Stripe& stripe : planned.stripes) {
        connections.push_back({stripe.key, stripe.endpoints, flow.size / planned.stripes.size()});
      }
    });
  }
  return connections;
}

FlowPlan FlowPaths::plan(ConnectionKey flow, HostId source, HostId destination) const {
  FlowPlan plan{Way::between(network_.fabric, network_.routes, source, destination)};
  if (!plan.way.uses_nic) return plan;
  // If none is live they all stay, and the connection fails as a real one would.
  std::vector<Endpoints> ports;
  if (live_ports_) ports = live_ports_->endpoints(plan.way.relay, destination);
  if (ports.empty()) ports = network_.routes.endpoints(plan.way.relay, destination);
  if (ports.empty()) {
    throw InputError(fmt::format("no route leads from {} to {}", network_.fabric.node_name(source),
                                 network_.fabric.node_name(destination)));
  }
  const RandomStream entropies(network_.seed, "entropy");
  for (flow.stripe = 0; flow.stripe < ports.size() * connections_per_peer_; ++flow.stripe) {
    RandomStream draws = entropies.of(flow.hash());
    const auto drawn = static_cast<std::uint16_t>(draws.next());
    plan.stripes.push_back({flow, ports[flow.stripe % ports.size()],
                            planned_entropy(planned_entropy_, flow).value_or(drawn), draws});
  }
  return plan;
}

void FlowPaths::follow(const Stripe& stripe, bool back, std::vector<PortId>& ports) {
  const Fabric& fabric = network_.fabric;
  const auto [source, destination] = stripe.endpoints;
  // ACKs are hashed even where data are not.
  Packet packet{.destination = network_.routes.address_of(back ? source : destination),
                .entropy = stripe.entropy,
                .kind = back || vary() ? PacketKind::kAck : PacketKind::kData};
  ports.assign(1, back ? destination : source);
  for (Port link = fabric.ports[ports[0]]; !fabric.is_host(link.peer);
       link = fabric.ports[ports.back()]) {
    packet.ingress = link.peer_port - fabric.first_port[link.peer];
    ports.push_back(fabric.first_port[link.peer] +
                    forwarder(link.peer).egress(packet, IdlePorts()));
    packet.lane = packet.next_lane;
  }
}

void FlowPaths::keep_off(const std::vector<PortId>& lost, const std::vector<PortId>& avoided) {
  if (lost != lost_) {
    lost_ = lost;
    live_ports_.reset();
    if (!lost.empty()) live_ports_.emplace(network_.fabric, network_.routes, lost);
  }
  if (avoided == avoided_) return;
  avoided_ = avoided;
  detours_ = avoided.empty() ? nullptr : network_.routes.avoiding(network_.fabric, avoided);
  forwarders_.clear();
}

Forwarder& FlowPaths::forwarder(NodeId node) {
  forwarders_.resize(network_.fabric.switches());
  std::unique_ptr<Forwarder>& known = forwarders_[node - network_.fabric.hosts];
  if (!known) {
    known = std::make_unique<Forwarder>(network_, node);
    known->use(routes());
  }
  return *known;
}

}  // namespace fabricsim
