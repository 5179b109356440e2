#include <algorithm>

#include <fmt/core.h>

#include "sim/model.hpp"
#include "sim/text/text.hpp"
#include "topologies/graph.hpp"
#include "topologies/routing/torus_routes.hpp"
#include "topologies/topology.hpp"

namespace fabricsim {

class Torus final : public Topology {
 public:
  void declare(const Parameters& parameters) override {
    parameters.require("dimensions", dimensions_,
                       "Switches along each of two or three dimensions, such as [4, 4, 8]");
    parameters.add("hosts_per_switch", hosts_per_switch_, "Hosts on a switch", {1, 4096});
    link_.declare(parameters);
  }

  Graph generate(int /*gpus_per_server*/) const override {
    const NodeId switches = count_switches();
    Graph graph("torus, " + grid_text(dimensions_));
    graph.add_nodes(switches, 1);
    for (NodeId at = 0; at < switches; ++at) graph.add_hosts(at, hosts_per_switch_, link_);

    // Valiant's routing carries any permutation at half the uniform rate of 8/k links a switch.
    const int longest = std::ranges::max(dimensions_);
    graph.regularity = {
        .leaves_alike = true,
        .assured_rate = link_.rate.scaled(std::min(1.0, 4.0 / longest / hosts_per_switch_))};
    NodeId stride = 1;
    for (const int size : dimensions_) {
      const NodeId ring = stride * size;
      for (NodeId at = 0; at < switches; ++at) {
        graph.connect(at, at - at % ring + (at + stride) % ring, link_);
      }
      if (size == longest) graph.regularity.halving_period = ring * hosts_per_switch_;
      stride = ring;
    }
    return graph;
  }

  std::vector<std::string> routing_algorithms() const override { return {"dimension_order"}; }

  std::unique_ptr<Routes> route(const Fabric& fabric,
                                std::string_view /*algorithm*/) const override {
    return torus_routes(fabric, dimensions_);
  }

 private:
  NodeId count_switches() const {
    constexpr int kLongestRing = 4096;
    if (dimensions_.size() < 2 || dimensions_.size() > 3) {
      throw SettingError("topology.dimensions",
                         "a torus has two or three dimensions, such as [8, 8] or [4, 4, 4]");
    }
    double switches = 1;
    for (const int size : dimensions_) {
      if (const int nearest = std::clamp(size, 2, kLongestRing); size != nearest) {
        throw SettingError("topology.dimensions",
                           fmt::format("a dimension of {} is out of range; the nearest that works "
                                       "is {}",
                                       size, nearest));
      }
      switches *= size;
    }
    check_size("dimensions", switches * hosts_per_switch_,
               switches * static_cast<double>(hosts_per_switch_ + dimensions_.size()));
    return static_cast<NodeId>(switches);
  }

  std::vector<int> dimensions_;
  int hosts_per_switch_ = 1;
  Link link_;
};

template std::unique_ptr<Topology> create<Topology, Torus>();

}  // namespace fabricsim
