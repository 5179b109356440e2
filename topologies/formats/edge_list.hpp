// What the topology files of HPCC and its descendants share: a row "a b rate delay loss" a link.
#pragma once

#include "sim/text/table_reader.hpp"
#include "topologies/graph.hpp"

namespace fabricsim {

class EdgeList : public TableReader {
 public:
  struct Edge {
    NodeId one;
    NodeId other;
    Link link;
  };

  explicit EdgeList(TextFile& file);

  // Reads link `number` of `links`, between two of so many `nodes`.
  Edge next_edge(std::int64_t number, std::int64_t links, std::int64_t nodes);

  // Call after the last link. Refuses a further one between the nodes, and notes any other lines.
  std::vector<std::string> finish(std::int64_t links, std::int64_t nodes);

  // An error names the line read last.
  void connect(Graph& graph, const Edge& edge) const;

 private:
  TextFile* file_;
};

}  // namespace fabricsim
