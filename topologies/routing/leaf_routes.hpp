// What all routings share: hosts are addressed by their leaf and its port.
#pragma once

#include <vector>

#include "topologies/routes.hpp"

namespace fabricsim {

class LeafRoutes : public Routes {
 public:
  explicit LeafRoutes(const Fabric& fabric);

  Address address_of(PortId host_port) const final { return addresses_[host_port]; }

  void next_hops(const RouteQuery& query, std::vector<NextHop>& candidates) const final;

  const RouteTable* table(NodeId /*at*/) const override { return nullptr; }

  bool weighs_load() const override { return false; }

  // For a connected fabric whose hosts have one port each.
  std::vector<Endpoints> endpoints(HostId source, HostId destination) const override;

 protected:
  // Adds the hops from one switch toward another. Switch 0 is the node after the last host.
  virtual void add_hops(std::uint32_t at, std::uint32_t leaf_switch, const RouteQuery& query,
                        std::vector<NextHop>& candidates) const = 0;

  std::uint32_t switch_at(Address address) const { return leaves_[address >> port_bits_]; }

  HostId nic_of(HostId host) const { return host - host % gpus_per_nic_; }

  std::uint32_t hosts_;
  std::uint32_t gpus_per_nic_;
  std::uint32_t port_bits_ = 0;
  std::vector<std::uint32_t> leaves_;  // the switches that have hosts
  std::vector<PortId> first_port_;     // of each host, and then the end

 private:
  std::vector<Address> addresses_;
};

}  // namespace fabricsim
