#include "topologies/fabric.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {

std::string_view tier_name(int tier) {
  constexpr std::array kTiers{"host", "leaf", "spine", "core"};
  return tier < std::ssize(kTiers) ? kTiers[tier] : "switch";
}

std::string Node::name() const {
  return label.empty() ? fmt::format("{}{}", tier_name(tier), number) : label;
}

std::optional<HostId> Fabric::host_numbered(std::int64_t number) const {
  const auto end = nodes.begin() + hosts;
  const auto found = std::ranges::lower_bound(nodes.begin(), end, number, {}, &Node::number);
  if (found == end || found->number != number) return std::nullopt;
  return static_cast<HostId>(found - nodes.begin());
}

std::string Fabric::port_name(PortId port) const {
  return fmt::format("{}:{} -> {}", node_name(ports[port].node), index_of(port),
                     node_name(ports[port].peer));
}

std::string Fabric::scale_up_port_name(std::uint32_t port) const {
  if (!scale_up->mesh) return node_name(port);
  const HostId host = port / gpus_per_domain;
  return fmt::format("{} -> {}", node_name(host),
                     node_name(first_in_domain(domain_of(host)) + port % gpus_per_domain));
}

std::string Fabric::port_names(std::span<const PortId> list) const {
  return joined(list, ", ", [&](PortId port) { return port_name(port); });
}

}  // namespace fabricsim
