#include "topologies/routing/torus_routes.hpp"

#include <utility>

#include "topologies/routing/leaf_routes.hpp"

namespace fabricsim {
namespace {

class TorusRoutes final : public LeafRoutes {
 public:
  TorusRoutes(const Fabric& fabric, std::vector<int> dimensions)
      : LeafRoutes(fabric),
        dimensions_(std::move(dimensions)),
        host_ports_(fabric.first_port[fabric.hosts] / fabric.switches()) {}

  int lanes() const override { return 2; }

  bool deadlock_free() const override { return true; }

 private:
  // The phase is the dimension last travelled. A packet takes lane 1 from the link that wraps
  // around until it leaves that dimension.
  void add_hops(std::uint32_t at, std::uint32_t leaf_switch, const RouteQuery& query,
                std::vector<NextHop>& candidates) const override {
    std::uint8_t dimension = 0;
    for (; at % dimensions_[dimension] == leaf_switch % dimensions_[dimension]; ++dimension) {
      at /= dimensions_[dimension];
      leaf_switch /= dimensions_[dimension];
    }
    const std::uint32_t size = dimensions_[dimension];
    const std::uint32_t here = at % size;
    const std::uint32_t ahead = (leaf_switch % size + size - here) % size;
    const auto add = [&](bool forward) {
      const bool wraps = here == (forward ? size - 1 : 0);
      const bool has_wrapped = query.phase == dimension && query.lane == 1;
      const auto port = host_ports_ + 2 * dimension + (forward == (here == 0) ? 0 : 1);
      candidates.push_back(
          {static_cast<PortIndex>(port), static_cast<Lane>(wraps || has_wrapped), dimension});
    };
    if (2 * ahead <= size) add(true);
    if (2 * ahead >= size) add(false);
  }

  std::vector<int> dimensions_;
  std::uint32_t host_ports_;
};

}  // namespace

std::unique_ptr<Routes> torus_routes(const Fabric& fabric, std::vector<int> dimensions) {
  return std::make_unique<TorusRoutes>(fabric, std::move(dimensions));
}

}  // namespace fabricsim
