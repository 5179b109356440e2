#include "models/cluster/fault.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"
#include "topologies/live_ports.hpp"

namespace fabricsim {
namespace {

constexpr Limits<Time> kSpan{
    .least = 1_ps, .most = 100'000_s, .word = "forever", .word_means = kNever};

// Whether each connection opens on ports that reach each other from the start.
bool has_ways_round(const FaultPlan& faults, const Network& network,
                    std::span<const PlacedJob* const> jobs) {
  const LivePorts at_first(network.fabric, network.routes, faults.avoided(Time(), 1_ps));
  const LivePorts chosen(network.fabric, network.routes, faults.out_of_use());
  bool all = true;
  for (const PlacedJob* job : jobs) {
    job->for_each_flow([&](const FlowDemand& flow) {
      const HostId source = job->hosts()[flow.source];
      const HostId destination = job->hosts()[flow.destination];
      if (!all || !network.fabric.need_network(source, destination)) return;
      const HostId relay = network.routes.relay(source, destination);
      const std::vector<Endpoints> live = at_first.endpoints(relay, destination);
      all = !live.empty() && live == chosen.endpoints(relay, destination);
    });
  }
  return all;
}

}  // namespace

bool loses_packets(const FaultPlan& faults, const Network& network,
                   std::span<const PlacedJob* const> jobs) {
  const auto is_kept_off = [&](const auto& loss) {
    return std::ranges::any_of(faults.detours, [&](const FaultPlan::Detour& detour) {
      return detour.port == loss.first && detour.start == Time() && detour.end >= loss.second.end;
    });
  };
  if (faults.losses.empty()) return false;
  return !std::ranges::all_of(faults.losses, is_kept_off) || !has_ways_round(faults, network, jobs);
}

void Fault::declare(const Parameters& table) {
  key_prefix_ = table.key("");
  table.add("start", start_, "When the fault begins", {.most = kSpan.most});
  table.add("duration", duration_, "How long it lasts", kSpan);
  declare_own(table);
}

std::string Fault::description() const {
  return what() + (start_ == Time() ? "" : " from " + readable(start_)) +
         (duration_ == kNever ? "" : " for " + readable(duration_));
}

NodeId Fault::node_named(const Fabric& fabric, const std::string& name,
                         std::string_view setting) const {
  const std::string wanted(trimmed(name));
  std::vector<std::string> names;
  names.reserve(fabric.nodes.size());
  for (const Node& node : fabric.nodes) names.push_back(node.name());
  const auto only = [&](auto matches) -> std::optional<NodeId> {
    if (std::ranges::count_if(fabric.nodes, matches) != 1) return std::nullopt;
    return std::ranges::find_if(fabric.nodes, matches) - fabric.nodes.begin();
  };
  const auto exact = std::ranges::find(names, wanted);
  if (exact != names.end()) return exact - names.begin();
  // A bare number is a host's, or the id that an edge list gives a node.
  const std::optional<std::uint32_t> id = parse_number<std::uint32_t>(wanted);
  const std::string lowered =
      id && setting == "host" ? fmt::format("host{}", *id) : lower_case(wanted);
  if (const auto node = only([&](const Node& each) { return lower_case(each.name()) == lowered; }))
    return *node;
  if (const auto node =
          only([&](const Node& each) { return each.label.empty() && each.number == id; }))
    return *node;
  if (setting == "host") {
    names.resize(fabric.hosts);
  } else if (setting == "switch" || lowered.starts_with("leaf") || lowered.starts_with("spine")) {
    names.erase(names.begin(), names.begin() + fabric.hosts);
  }
  throw SettingError(key(setting), fmt::format("the fabric has no '{}'; the nearest name is '{}'",
                                               name, nearest_word(name, names)));
}

}  // namespace fabricsim
