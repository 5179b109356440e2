// Which NIC ports still reach each other while some links are down.
#pragma once

#include <memory>
#include <vector>

#include "topologies/routes.hpp"

namespace fabricsim {

class LivePorts {
 public:
  // Each link that is `down` is given by both its ends. `routes` can avoid links.
  LivePorts(const Fabric& fabric, const Routes& routes, std::vector<PortId> down);

  // As Routes::endpoints, but for the pairs that those links part.
  std::vector<Endpoints> endpoints(HostId source, HostId destination) const;

 private:
  std::vector<PortId> down_;  // sorted
  std::unique_ptr<Routes> routes_;
};

}  // namespace fabricsim
