// The path planner's view of a fabric: which demands cross each link, and what one more would cost.
#pragma once

#include <span>
#include <vector>

#include "topologies/routing/path_planner.hpp"

namespace fabricsim {

class LinkLoads {
 public:
  using DemandId = std::uint32_t;

  struct Path {
    PathCode code = 0;
    std::vector<PortId> links;  // between switches
  };

  static constexpr PortId kNoLink = ~0U;

  LinkLoads(const Fabric& fabric, const Routes& routes, std::span<const Demand> demands);

  const Path& path_of(DemandId demand) const { return paths_[demand]; }

  const std::vector<DemandId>& demands_on(PortId link) const { return demands_on_[link]; }

  // The seconds that a link takes to send its demands.
  double busy_time(PortId link) const { return links_[link].bytes * links_[link].seconds_per_byte; }

  int tier_of(PortId link) const { return links_[link].tier; }

  void place(DemandId demand, Path path);
  Path lift(DemandId demand);

  // What a lifted demand would add to the sum of squared busy times, on links up to `top_tier`.
  double cost(DemandId demand, const Path& path, int top_tier) const;

  // The path of least cost for a lifted demand. `luck` breaks ties.
  Path cheapest(DemandId demand, std::uint64_t luck, PortId avoided = kNoLink);

  // Links weighed so far: a measure of effort that is the same on any machine.
  std::int64_t effort() const { return effort_; }

 private:
  struct LinkState {
    double bytes = 0;
    double seconds_per_byte = 0;
    float weight = 1;
    int tier = 0;  // of its lower end
    NodeId peer = 0;
  };

  struct Search {
    Address destination;
    NodeId last_switch;
    double bytes;
    PortId avoided;
    std::uint64_t number;
  };

  struct Remainder {
    std::uint64_t search = 0;
    double cost = 0;
  };

  std::span<const PortIndex> choices(NodeId at, std::vector<PortIndex>& storage) const;
  double link_cost(PortId link, double bytes) const;
  double cost_via(PortId link);
  double cost_from(NodeId at);

  const Fabric& fabric_;
  const Routes& routes_;
  std::span<const Demand> demands_;
  std::vector<Path> paths_;
  std::vector<LinkState> links_;
  std::vector<std::vector<DemandId>> demands_on_;
  std::vector<Remainder> remainders_;  // from each node to the destination
  Search search_{};
  std::int64_t effort_ = 0;
};

}  // namespace fabricsim
