#include "topologies/paths.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "sim/errors.hpp"
#include "sim/random.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

// `choose` is given each switch and its next hops, and answers with the index of one.
template <class Choose>
std::vector<PortId> walk(const Fabric& fabric, const Routes& routes, Endpoints endpoints,
                         Choose choose, bool direct = true) {
  std::vector<PortId> path{endpoints.source};
  RouteQuery query{.destination = routes.address_of(endpoints.destination), .direct = direct};
  std::vector<NextHop> candidates;
  for (const Port* link = &fabric.ports[endpoints.source]; !fabric.is_host(link->peer);
       link = &fabric.ports[path.back()]) {
    query.at = link->peer;
    query.ingress = fabric.index_of(link->peer_port);
    routes.next_hops(query, candidates);
    const NextHop hop = candidates[choose(query.at, candidates)];
    query.lane = hop.lane;
    query.phase = hop.phase;
    path.push_back(fabric.first_port[query.at] + hop.port);
  }
  return path;
}

// The switch behind each hop, with "/n" after the first of several parallel links.
std::vector<std::string> hop_names(const Fabric& fabric, NodeId at,
                                   const std::vector<NextHop>& hops) {
  std::vector<NodeId> peers;
  std::vector<std::string> names;
  for (const NextHop& hop : hops) {
    const NodeId peer = fabric.ports_of(at)[hop.port].peer;
    const auto earlier = std::ranges::count(peers, peer);
    peers.push_back(peer);
    names.push_back(fabric.node_name(peer) + (earlier > 0 ? fmt::format("/{}", earlier) : ""));
  }
  return names;
}

std::string plain_name(std::string_view written) {
  std::string name = lower_case(trimmed(written));
  if (name.ends_with("/0")) name.resize(name.size() - 2);
  return name;
}

}  // namespace

std::vector<PortId> follow_path(const Fabric& fabric, const Routes& routes, Endpoints endpoints,
                                PathCode code) {
  return walk(fabric, routes, endpoints, [&](NodeId, const std::vector<NextHop>& hops) {
    const std::size_t choice = code % hops.size();
    code = static_cast<PathCode>(code / hops.size());
    return choice;
  });
}

std::vector<PortId> usual_path(const Fabric& fabric, const Routes& routes, Endpoints endpoints) {
  if (!routes.takes_detours() || routes.weighs_load())
    return follow_path(fabric, routes, endpoints);
  const auto draw = [&](NodeId at, const std::vector<NextHop>& hops) {
    return pick_below(hash_with(hash_with(at, endpoints.source), endpoints.destination),
                      hops.size());
  };
  return walk(fabric, routes, endpoints, draw, false);
}

std::vector<PortId> shortest_path(const Fabric& fabric, const Routes& routes, HostId source,
                                  HostId destination) {
  std::vector<PortId> shortest;
  for (const Endpoints endpoints : routes.endpoints(source, destination)) {
    std::vector<PortId> path = follow_path(fabric, routes, endpoints);
    if (shortest.empty() || path.size() < shortest.size()) shortest = std::move(path);
  }
  return shortest;
}

PathCode path_through(const Fabric& fabric, const Routes& routes, Endpoints endpoints,
                      std::span<const std::string> switches) {
  check_pinnable(routes);
  const Port& first = fabric.ports[endpoints.source];
  const std::string pair = fmt::format("from {} to {}", fabric.node_name(first.node),
                                       fabric.node_name(fabric.ports[endpoints.destination].node));
  const auto next_name = [&] { return switches.empty() ? "" : plain_name(switches.front()); };
  if (next_name() == plain_name(fabric.node_name(first.peer))) switches = switches.subspan(1);

  double code = 0;
  double weight = 1;
  walk(fabric, routes, endpoints, [&](NodeId at, const std::vector<NextHop>& hops) -> std::size_t {
    std::vector<std::string> names = hop_names(fabric, at, hops);
    const std::size_t choice = std::ranges::find(names, next_name(), plain_name) - names.begin();
    if (choice < names.size()) {
      switches = switches.subspan(1);
      code += weight * static_cast<double>(choice);
    }
    weight *= static_cast<double>(hops.size());
    if (choice < names.size()) return choice;
    const auto peer_of = [&](const NextHop& hop) { return fabric.ports_of(at)[hop.port].peer; };
    if (std::ranges::count(hops, peer_of(hops[0]), peer_of) == std::ssize(hops)) return 0;
    throw InputError(fmt::format(
        "the path {} {} after {}, where the routes go to {}", pair,
        switches.empty() ? "names no switch" : fmt::format("names '{}'", switches.front()),
        fabric.node_name(at), one_of(names)));
  });
  if (!switches.empty()) {
    throw InputError(fmt::format("no route {} crosses '{}' at that place in the list; remove it",
                                 pair, switches.front()));
  }
  if (code > std::numeric_limits<PathCode>::max()) {
    throw InputError(fmt::format(
        "the path {} has too many choices to fit 16 bits; take lower-numbered links late in it",
        pair));
  }
  return static_cast<PathCode>(code);
}

std::optional<ScaleUpPorts> scale_up_ports_between(const Fabric& fabric, const Routes& routes,
                                                   HostId source, HostId destination) {
  const HostId next =
      fabric.share_scale_up(source, destination) ? destination : routes.relay(source, destination);
  if (next == source) return std::nullopt;
  return ScaleUpPorts{fabric.scale_up_port(source, next), fabric.scale_up_port(next, source)};
}

void check_pinnable(const Routes& routes) {
  if (!routes.takes_detours()) return;
  throw SettingError("routing.algorithm",
                     "draws a detour for each packet, so its paths cannot be pinned; choose "
                     "\"minimal\" or another load balancer");
}

}  // namespace fabricsim
