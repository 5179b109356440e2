// "nodes switches links", the switches' ids, and then "a b rate delay loss" for each link.
#include <fmt/core.h>

#include "sim/model.hpp"
#include "topologies/formats/edge_list.hpp"
#include "topologies/formats/topology_format.hpp"

namespace fabricsim {

class HpccTopology final : public TopologyFormat {
 public:
  // Like HPCC's own reader, this ignores whatever follows the counted links.
  Graph read(TextFile& file) const override {
    EdgeList list(file);
    const std::int64_t nodes = list.integer("the number of nodes", 2, 2 * kMostHosts);
    const std::int64_t switches = list.integer(
        "the number of switches", std::max<std::int64_t>(1, nodes - kMostHosts), nodes - 1);
    const std::int64_t links = list.integer("the number of links", 1, kMostLinks);

    Graph graph("");
    graph.add_nodes(nodes, 0);
    for (std::int64_t count = 1; count <= switches; ++count) {
      Node& node = graph[list.integer(fmt::format("the id of switch {} of {}", count, switches), 0,
                                      nodes - 1)];
      if (node.tier != 0) throw file.error(fmt::format("switch {} is listed twice", node.number));
      node.tier = 1;
    }
    for (std::int64_t count = 1; count <= links; ++count) {
      list.connect(graph, list.next_edge(count, links, nodes));
    }
    graph.notes = list.notes_on_rest();
    return graph;
  }
};

template std::unique_ptr<TopologyFormat> create<TopologyFormat, HpccTopology>();

}  // namespace fabricsim
