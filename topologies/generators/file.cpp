#include "sim/model.hpp"
#include "sim/text/text.hpp"
#include "topologies/formats/topology_format.hpp"
#include "topologies/graph.hpp"
#include "topologies/topology.hpp"

namespace fabricsim {

class TopologyFile final : public Topology {
 public:
  void declare(const Parameters& parameters) override {
    parameters.add_file("path", path_, "The topology file");
    format_ =
        parameters.choose_model("format", built_in_topology_formats(), "", "The file's format")
            .second;
  }

  Graph generate(int /*gpus_per_server*/) const override {
    TextFile file(path_);
    Graph graph = format_->read(file);
    graph.description = file_name(path_);
    graph.assign_tiers();
    return graph;
  }

 private:
  std::string path_;
  std::unique_ptr<TopologyFormat> format_;
};

template std::unique_ptr<Topology> create<Topology, TopologyFile>();

}  // namespace fabricsim
