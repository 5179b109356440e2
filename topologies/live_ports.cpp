#include "topologies/live_ports.hpp"

#include <algorithm>

namespace fabricsim {

LivePorts::LivePorts(const Fabric& fabric, const Routes& routes, std::vector<PortId> down)
    : down_(std::move(down)) {
  std::ranges::sort(down_);
  routes_ = routes.avoiding(fabric, down_);
}

std::vector<Endpoints> LivePorts::endpoints(HostId source, HostId destination) const {
  std::vector<Endpoints> pairs = routes_->endpoints(source, destination);
  std::erase_if(pairs, [&](Endpoints ends) {
    return std::ranges::binary_search(down_, ends.source) ||
           std::ranges::binary_search(down_, ends.destination);
  });
  return pairs;
}

}  // namespace fabricsim
