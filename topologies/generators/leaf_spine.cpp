#include <fmt/core.h>

#include "sim/model.hpp"
#include "topologies/generators/folded_clos.hpp"

namespace fabricsim {

class LeafSpine final : public FoldedClos {
 public:
  LeafSpine() : FoldedClos("leaves") {}

  void declare(const Parameters& parameters) override {
    const Limits<std::int64_t> ports{1, kMostPorts};
    parameters.require("leaves", leaves_, "Leaves, or pairs of leaves if dual-homed", ports);
    parameters.require("spines", spines_, "Spines, each linked to every leaf", ports);
    parameters.require("hosts_per_leaf", hosts_per_leaf_, "Hosts on each leaf", ports);
    parameters.add("parallel_links", parallel_links_, "Links from a leaf to each spine", ports);
    wiring_.declare(parameters, false);
  }

 private:
  ClosShape shape(int /*gpus_per_server*/) const override {
    return {.description = fmt::format("leaf-spine, {} x {}", leaves_, spines_),
            .servers = leaves_ * hosts_per_leaf_,
            .servers_per_leaf = hosts_per_leaf_,
            .spines = spines_,
            .leaf_uplinks = spines_ * parallel_links_};
  }

  std::int64_t leaves_ = 0;
  std::int64_t spines_ = 0;
  std::int64_t hosts_per_leaf_ = 0;
  std::int64_t parallel_links_ = 1;
};

template std::unique_ptr<Topology> create<Topology, LeafSpine>();

}  // namespace fabricsim
