#include "topologies/topology.hpp"

namespace fabricsim {

constexpr Registration<Topology> kTopologies[] = {
    {"star", "Every host on one switch", create<Topology, class Star>},
    {"fat_tree", "The three-tier k-ary fat-tree", create<Topology, class FatTree>},
    {"leaf_spine", "Two tiers, from their counts", create<Topology, class LeafSpine>},
    {"clos", "Two or three tiers, from the switches' radix", create<Topology, class Clos>},
    {"rail_optimized", "A leaf serves the same GPU of many servers, and spines join the rails",
     create<Topology, class RailOptimized>},
    {"rail_only", "A separate network for each rail", create<Topology, class RailOnly>},
    {"dragonfly", "Fully linked groups of fully linked switches",
     create<Topology, class Dragonfly>},
    {"dragonfly_plus", "Fully linked leaf-spine groups", create<Topology, class DragonflyPlus>},
    {"torus", "A grid of two or three dimensions that wraps around", create<Topology, class Torus>},
    {"file", "Read from a file", create<Topology, class TopologyFile>},
};

Registry<Topology> built_in_topologies() { return registry_of(kTopologies); }

}  // namespace fabricsim
