// "nodes switches links", the switches' ids, and then "a b rate delay loss" for each link.
#include <fmt/core.h>

#include "sim/model.hpp"
#include "topologies/formats/edge_list.hpp"
#include "topologies/formats/topology_format.hpp"

namespace fabricsim {

class HpccTopology final : public TopologyFormat {
 public:
  Graph read(TextFile& file) const override {
    EdgeList list(file);
    const std::int64_t nodes = list.integer("the number of nodes", 2, 2 * kMostHosts);
    const std::int64_t switches = list.integer(
        "the number of switches", std::max<std::int64_t>(0, nodes - kMostHosts), nodes - 1);
    std::int64_t links = list.integer("the number of links", 0, kMostLinks);
    // PowerTCP's files count their ToRs before the links, and some then give two link rates. So few
    // links could not join the nodes.
    if (const std::size_t more = list.words_left_on_line();
        links <= switches && (more == 1 || more == 3)) {
      links = list.integer("the number of links", 1, kMostLinks);
      while (list.words_left_on_line() > 0) list.integer("a link rate");
    }
    if (links == 0) throw file.error("the number of links must be at least 1");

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
    graph.notes = list.finish(links, nodes);
    return graph;
  }
};

template std::unique_ptr<TopologyFormat> create<TopologyFormat, HpccTopology>();

}  // namespace fabricsim
