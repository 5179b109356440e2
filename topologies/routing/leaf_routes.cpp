#include "topologies/routing/leaf_routes.hpp"

#include <algorithm>
#include <bit>

#include "sim/errors.hpp"

namespace fabricsim {

LeafRoutes::LeafRoutes(const Fabric& fabric)
    : hosts_(fabric.hosts),
      gpus_per_nic_(fabric.gpus_per_nic),
      first_port_(fabric.first_port.begin(), fabric.first_port.begin() + fabric.hosts + 1),
      addresses_(first_port_.back()) {
  PortIndex last_host_port = 0;
  for (PortId port = 0; port < addresses_.size(); ++port) {
    last_host_port = std::max(last_host_port, fabric.index_of(fabric.ports[port].peer_port));
  }
  port_bits_ = std::bit_width(last_host_port);

  for (std::uint32_t at = 0; at < fabric.switches(); ++at) {
    const auto leaf = static_cast<Address>(leaves_.size());
    const auto ports = fabric.ports_of(hosts_ + at);
    for (std::uint32_t index = 0; index < ports.size(); ++index) {
      if (!fabric.is_host(ports[index].peer)) continue;
      if (leaves_.size() == leaf) leaves_.push_back(at);
      addresses_[ports[index].peer_port] = leaf << port_bits_ | index;
    }
  }
  if (std::bit_width(leaves_.size()) + port_bits_ > 32) {
    throw SettingError("topology", "leaves times ports pass 2^31 addresses; use narrower leaves");
  }
}

void LeafRoutes::next_hops(const RouteQuery& query, std::vector<NextHop>& candidates) const {
  candidates.clear();
  const std::uint32_t at = query.at - hosts_;
  const std::uint32_t leaf_switch = switch_at(query.destination);
  if (at == leaf_switch) {
    candidates.push_back({RouteTable{.port_bits = port_bits_}.host_port(query.destination)});
  } else {
    add_hops(at, leaf_switch, query, candidates);
  }
}

std::vector<Endpoints> LeafRoutes::endpoints(HostId source, HostId destination) const {
  return {{first_port_[nic_of(source)], first_port_[nic_of(destination)]}};
}

}  // namespace fabricsim
