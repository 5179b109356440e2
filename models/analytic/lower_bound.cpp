#include "models/analytic/lower_bound.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fabricsim {
namespace {

// Any partition gives a true bound; these choices only make it tight.
template <class PartOfSwitch>
std::vector<std::uint32_t> hosts_with_their_leaf(const Fabric& fabric, PartOfSwitch part_of) {
  std::vector<std::uint32_t> parts(fabric.nodes.size());
  for (NodeId node = 0; node < parts.size(); ++node) {
    parts[node] = part_of(fabric.is_host(node) ? fabric.nic_ports(node).front().peer : node);
  }
  return parts;
}

// After a cut, the last bit still has a cable to cross.
Time shortest_cable(const Fabric& fabric) {
  if (fabric.ports.empty()) return {};
  return std::ranges::min(fabric.ports, {}, &Port::delay).delay;
}

}  // namespace

void LowerBound::Queue::add(double bytes, Seconds start) {
  if (bytes_per_second > 0) empty_at = std::max(empty_at, start) + bytes / bytes_per_second;
}

LowerBound::LowerBound(const Platform& platform) : platform_(platform) {
  const Fabric& fabric = *platform.fabric;
  std::vector<std::uint32_t> each_alone(fabric.nodes.size());
  std::iota(each_alone.begin(), each_alone.end(), 0);
  add_partition(std::move(each_alone));
  add_partition(hosts_with_their_leaf(fabric, [](NodeId node) { return node; }));
  add_partition(hosts_with_their_leaf(fabric, [&](NodeId node) {
    return fabric.nodes[node].tier > 2 ? 0 : 1 + fabric.nodes[node].group;
  }));
  const auto leaves = std::ranges::count(fabric.nodes, 1, &Node::tier);
  add_partition(hosts_with_their_leaf(fabric, [&](NodeId node) {
    return fabric.nodes[node].tier == 1 && fabric.nodes[node].number < leaves / 2;
  }));
  if (fabric.scale_up) {
    const Queue port{.bytes_per_second = 1 / per_byte(fabric.scale_up_port_rate())};
    scale_up_ports_.assign(std::size_t{fabric.hosts} * fabric.scale_up_ports_per_gpu(),
                           {port, port});
  }
}

void LowerBound::add_partition(std::vector<std::uint32_t> part_of_node) {
  std::vector<Cut> cuts(std::ranges::max(part_of_node) + 1);
  for (const Port& port : platform_.fabric->ports) {
    if (part_of_node[port.node] == part_of_node[port.peer]) continue;
    cuts[part_of_node[port.node]].out.bytes_per_second += 1 / per_byte(port.rate);
    cuts[part_of_node[port.peer]].in.bytes_per_second += 1 / per_byte(port.rate);
  }
  partitions_.push_back({std::move(part_of_node), std::move(cuts)});
}

void LowerBound::add(HostId source, HostId destination, Bytes size, Time start) {
  const Fabric& fabric = *platform_.fabric;
  const Seconds ready = in_seconds(start);
  const bool within_server = fabric.share_scale_up(source, destination);
  const HostId sender = within_server ? destination : platform_.routes->relay(source, destination);
  if (sender != source) {
    scale_up_ports_[fabric.scale_up_port(source, sender)].out.add(size.real(), ready);
    scale_up_ports_[fabric.scale_up_port(sender, source)].in.add(size.real(), ready);
  }
  // However the flow is cut into messages, it takes no fewer bytes than it would as one.
  const double wire_bytes = platform_.wire.on_wire(size).real();
  for (Partition& partition : partitions_) {
    const std::uint32_t from = partition.part_of_node[fabric.nic_of(sender)];
    const std::uint32_t to = partition.part_of_node[fabric.nic_of(destination)];
    if (from == to) continue;
    partition.cuts[from].out.add(wire_bytes, ready);
    partition.cuts[to].in.add(wire_bytes, ready);
  }
}

Time LowerBound::time() const {
  const auto busiest = [](const std::vector<Cut>& cuts, Time delay) {
    Seconds latest = 0;
    for (const Cut& cut : cuts) latest = std::max({latest, cut.out.empty_at, cut.in.empty_at});
    return latest > 0 ? to_time_below(latest) + delay : Time();
  };
  const Fabric& fabric = *platform_.fabric;
  Time bound = fabric.scale_up ? busiest(scale_up_ports_, fabric.scale_up->delay) : Time();
  const Time cable = shortest_cable(fabric);
  for (const Partition& partition : partitions_) {
    bound = std::max(bound, busiest(partition.cuts, cable));
  }
  return bound;
}

}  // namespace fabricsim
