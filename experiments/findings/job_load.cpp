#include "experiments/findings/job_load.hpp"

#include <algorithm>
#include <unordered_map>

namespace fabricsim {
namespace {

// The share of each other job that fell within the time of `job`.
std::vector<double> overlaps(const Result& result, std::uint32_t job) {
  const auto end = [&](const JobResult& some) {
    return some.time == kNever ? result.outcome.end : some.start + some.time;
  };
  const JobResult& own = result.jobs[job];
  std::vector<double> shares;
  for (const JobResult& other : result.jobs) {
    const Time both = std::min(end(own), end(other)) - std::max(own.start, other.start);
    shares.push_back(&other == &own || both <= Time() ? 0 : both / (end(other) - other.start));
  }
  return shares;
}

// Without fixed paths, only the first and last link of a flow are known.
std::vector<Crossing> edge_crossings(const Setup& setup, const Outcome& outcome) {
  const Fabric& fabric = setup.fabric();
  std::vector<Crossing> crossings;
  for (std::uint32_t row = 0; row < outcome.flows.size(); ++row) {
    const FlowRecord& flow = outcome.flows[row];
    if (!flow.uses_nic) continue;
    const HostId sender = setup.routes().relay(flow.source, flow.destination);
    std::vector<Endpoints> ways = setup.routes().endpoints(sender, flow.destination);
    std::erase_if(ways, [&](Endpoints way) {  // as on a port or plane that is down
      return outcome.ports[way.source].data_packets == 0 ||
             outcome.ports[way.destination].out_of_use;
    });
    for (const Endpoints& way : ways) {
      for (const PortId port : {way.source, fabric.ports[way.destination].peer_port}) {
        crossings.push_back({row, port, flow.delivered / ways.size()});
      }
    }
  }
  return crossings;
}

bool joins_switches(const Fabric& fabric, const Port& port) {
  return !fabric.is_host(port.node) && !fabric.is_host(port.peer);
}

// Equal for the ports of one cut.
std::uint64_t cut_key(const Fabric& fabric, const Port& port) {
  const Node& from = fabric.nodes[port.node];
  const Node& to = fabric.nodes[port.peer];
  const NodeId lower = to.tier < from.tier ? port.peer : port.node;
  const Node& below = fabric.nodes[lower];
  const bool level = from.tier == to.tier;
  const std::uint64_t way = level ? 2 + (from.group != to.group ? 1 : 0) : (lower == port.node);
  const std::uint64_t whose = !level && below.tier == 1 ? lower : below.group;
  return whose << 32 | static_cast<std::uint64_t>(below.tier) << 2 | way;
}

}  // namespace

JobLoad::JobLoad(const Setup& setup, const Result& result, std::uint32_t job)
    : own(setup.fabric().ports.size()), others(own.size()), flows(own.size()) {
  const Fabric& fabric = setup.fabric();
  const Outcome& outcome = result.outcome;
  const WireFormat& wire = setup.config().cluster.transport.wire;
  const double wire_bits = 8 * ((wire.largest_frame() + wire.gap) / wire.mtu);  // of a payload byte
  const std::vector<double> overlap = overlaps(result, job);
  const auto add = [&](const std::vector<Crossing>& crossings) {
    for (const auto& [row, port, payload] : crossings) {
      const Time time = (1_s).scaled(payload.real() * wire_bits / fabric.ports[port].rate.real());
      if (const std::uint32_t whose = outcome.flows[row].job; whose == job) {
        own[port] += time;
        ++flows[port];
      } else {
        others[port] += time.scaled(overlap[whose]);
      }
    }
  };
  add(outcome.crossings);
  if (!outcome.crossings.empty()) return;

  // Sprayed traffic mixes, so between switches each job gets its share of what was measured.
  add(edge_crossings(setup, outcome));
  double own_packets = 0;
  double other_packets = 0;
  double all_packets = 1;
  for (const FlowRecord& flow : outcome.flows) {
    const auto packets = static_cast<double>(flow.packets);
    own_packets += flow.job == job ? packets : 0;
    other_packets += packets * overlap[flow.job];
    all_packets += packets + static_cast<double>(flow.retransmits);
  }
  for (PortId port = 0; port < fabric.ports.size(); ++port) {
    if (!joins_switches(fabric, fabric.ports[port])) continue;
    own[port] = result.busy(fabric, port).scaled(own_packets / all_packets);
    others[port] = result.busy(fabric, port).scaled(other_packets / all_packets);
  }
}

Cut tightest_cut(const Fabric& fabric, const std::vector<Time>& load,
                 std::span<const PortRecord> records) {
  struct Sums {
    double bits = 0;
    double rate = 0;
  };

  const auto can_carry = [&](PortId id) {
    return joins_switches(fabric, fabric.ports[id]) && !records[id].out_of_use;
  };
  std::unordered_map<std::uint64_t, Sums> cuts;
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    const Port& port = fabric.ports[id];
    if (!can_carry(id)) continue;
    Sums& sums = cuts[cut_key(fabric, port)];
    sums.bits += load[id].real() * port.rate.real();
    sums.rate += port.rate.real();
  }
  std::pair<Time, std::uint64_t> tightest;
  for (const auto& [key, sums] : cuts) {
    tightest = std::max(tightest, {Time::nearest(sums.bits / sums.rate), key});
  }
  Cut cut{.even_load = tightest.first};
  for (PortId id = 0; id < fabric.ports.size() && cut.even_load > Time(); ++id) {
    if (can_carry(id) && cut_key(fabric, fabric.ports[id]) == tightest.second)
      cut.ports.push_back(id);
  }
  return cut;
}

}  // namespace fabricsim
