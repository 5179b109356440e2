#pragma once

#include <memory>
#include <vector>

#include "models/network/network.hpp"

namespace fabricsim {

// Picks the port by which a packet leaves one switch: routing offers, load balancing chooses.
class Forwarder {
 public:
  Forwarder(const Network& network, NodeId node);

  // Also sets the packet's next lane, and whatever else routing carries to the next hop.
  PortIndex egress(Packet& packet, const PortLoads& loads) {
    return hashes_table_ ? hashed_egress(packet) : chosen_egress(packet, loads);
  }

  // `routes` has the same addresses and lanes as those before it.
  void use(const Routes& routes);

  bool reads_load() const { return reads_load_; }

 private:
  PortIndex hashed_egress(const Packet& packet) const {
    if (table_.delivers(packet.destination)) return table_.host_port(packet.destination);
    const std::span<const PortIndex> hops = table_.next_hops(packet.destination);
    return hops[hashed_choice(packet, salt_, hops.size())];
  }

  PortIndex chosen_egress(Packet& packet, const PortLoads& loads);
  const NextHop& choose(Packet& packet, std::span<const NextHop> hops, const PortLoads& loads);
  const NextHop& keep_to_path(Packet& packet, const RouteQuery& query, const PortLoads& loads);
  const NextHop& weigh_detour(Packet& packet, const PortLoads& loads);

  RouteTable table_;
  std::uint64_t salt_;
  bool hashes_table_ = false;
  bool reads_load_;
  bool weighs_detours_;
  NodeId node_;
  int lanes_per_class_;
  Time detour_bias_;
  const Routes* routes_ = nullptr;
  const Routes* spelt_routes_ = nullptr;  // the sound fabric's, if packets spell paths in them
  std::unique_ptr<PortChooser> chooser_;
  std::vector<NextHop> candidates_;
};

}  // namespace fabricsim
