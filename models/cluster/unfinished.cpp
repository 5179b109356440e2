#include "models/cluster/unfinished.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

bool has_live_path(const Fabric& fabric, const std::vector<bool>& down, HostId source,
                   HostId destination) {
  std::vector<bool> reached(fabric.nodes.size());
  for (std::vector<NodeId> frontier{source}; !frontier.empty();) {
    const NodeId node = frontier.back();
    frontier.pop_back();
    for (PortId port = fabric.first_port[node]; port < fabric.first_port[node + 1]; ++port) {
      const NodeId peer = fabric.ports[port].peer;
      if (down[port] || reached[peer]) continue;
      reached[peer] = true;
      if (!fabric.is_host(peer)) frontier.push_back(peer);
    }
  }
  return reached[destination];
}

}  // namespace

std::vector<std::string> waiting_ranks(const Cluster& cluster) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> lines;
  std::size_t waiting = 0;
  for (const std::vector<RankSeat*>& seats : cluster.context.seats) {
    for (const RankSeat* seat : seats) {
      if (seat->log().has_finished(seat->rank()) || ++waiting > kMostNamed) continue;
      lines.push_back(fmt::format("Rank {} of job {}, on {}, waits for {}.", seat->rank(),
                                  seat->job(), cluster.network.fabric.node_name(seat->host),
                                  seat->waiting_for()));
    }
  }
  if (waiting > kMostNamed)
    lines.push_back(fmt::format("{} more ranks wait.", waiting - kMostNamed));
  return lines;
}

std::string describe_failure(const Cluster& cluster, const Failure& failure) {
  const Fabric& fabric = cluster.network.fabric;
  const Flow& flow = cluster.flow(failure.flow);
  std::string text = fmt::format(
      "The connection from {} to {} failed at {}: no ACK came after {} retries, each with its "
      "timeout (transport.retries, transport.timeout).",
      fabric.node_name(flow.sender->host), fabric.node_name(flow.receiver->host),
      readable(failure.time), cluster.settings.transport.retries);

  std::vector<bool> down(fabric.ports.size());
  std::optional<PortId> first_down;
  for (const auto& [port, spell] : cluster.faults.losses) {
    if (spell.probability < 1 || failure.time < spell.start || failure.time >= spell.end) continue;
    down[port] = true;
    first_down = first_down.value_or(port);
  }
  if (!first_down) return text;
  const auto has_dead_port = [&](HostId host) {
    return std::any_of(down.begin() + fabric.first_port[host],
                       down.begin() + fabric.first_port[host + 1], std::identity());
  };
  const HostId from = fabric.nic_of(flow.way.relay);
  const HostId to = fabric.nic_of(flow.receiver->host);
  const char* cause = "Its path did not get round a fault";
  if (!has_live_path(fabric, down, from, to)) {
    cause = "The fabric is cut in two between them";
  } else if (has_dead_port(from) || has_dead_port(to)) {
    cause = "One of their NIC ports is down, and an open connection does not move to another";
  }
  return fmt::format("{} {}: the faults take down {}, such as {}.", text, cause,
                     counted(std::count(down.begin(), down.end(), true) / 2, "link"),
                     fabric.port_name(*first_down));
}

}  // namespace fabricsim
