// "nodes gpus_per_server nvswitches switches links gpu_type", the NVSwitches' ids, the switches'
// ids, and then "a b rate delay loss" for each link. Every other node is a GPU with its NIC.
#include <fmt/core.h>

#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"
#include "topologies/formats/edge_list.hpp"
#include "topologies/formats/topology_format.hpp"

namespace fabricsim {
namespace {

class SimaiReader {
 public:
  explicit SimaiReader(TextFile& file) : file_(file), list_(file), graph_("") {}

  Graph read() {
    const std::int64_t nodes = list_.integer("the number of nodes", 2, 2 * kMostHosts);
    const std::int64_t per_server = list_.integer("the number of GPUs in a server", 1, 4096);
    const std::int64_t nvswitches = list_.integer("the number of NVSwitches", 0, nodes - 2);
    const std::int64_t others = nodes - nvswitches;
    const std::int64_t switches = list_.integer(
        "the number of switches", std::max<std::int64_t>(0, others - kMostHosts), others - 1);
    const std::int64_t links = list_.integer("the number of links", 1, kMostLinks);
    const std::string gpu_type = lower_case(list_.word("the GPU type"));
    if (parse_number<double>(gpu_type)) {
      throw file_.error("the header must end with a GPU type, such as A100");
    }
    if ((others - switches) % per_server != 0) {
      throw file_.error(
          fmt::format("{} GPUs do not make whole servers of {}", others - switches, per_server));
    }
    graph_.gpus_per_server = per_server;

    nodes_.resize(nodes);
    read_ids(nvswitches, "NVSwitch", Kind::kNvSwitch);
    read_ids(switches, "switch", Kind::kSwitch);
    add_vertices();
    for (std::int64_t count = 1; count <= links; ++count) add(list_.next_edge(count, links, nodes));
    graph_.notes = list_.finish(links, nodes);
    add_scale_up(gpu_type);
    if (switches == 0 && others == per_server && nvlink_delay_) add_idle_switch(nodes);
    if (lossy_nvlinks_ > 0) {
      graph_.notes.push_back(fmt::format("{}: loss rates of links to NVSwitches, ignored: {}.",
                                         file_.path(), lossy_nvlinks_));
    }
    return graph_;
  }

 private:
  enum class Kind : std::uint8_t { kGpu, kNvSwitch, kSwitch };

  struct FileNode {
    Kind kind = Kind::kGpu;
    NodeId vertex = 0;
    std::optional<std::uint32_t> server;  // of a GPU, or that an NVSwitch serves
    Rate scale_up_rate;                   // of a GPU, over all its NVSwitches
  };

  void read_ids(std::int64_t count, std::string_view what, Kind kind) {
    for (std::int64_t i = 1; i <= count; ++i) {
      const std::int64_t id = list_.integer(fmt::format("the id of {} {} of {}", what, i, count), 0,
                                            std::ssize(nodes_) - 1);
      if (nodes_[id].kind != Kind::kGpu) {
        throw file_.error(fmt::format("node {} is listed twice", id));
      }
      nodes_[id].kind = kind;
    }
  }

  void add_vertices() {
    std::uint32_t gpus = 0;
    for (std::uint32_t id = 0; id < nodes_.size(); ++id) {
      FileNode& node = nodes_[id];
      if (node.kind == Kind::kNvSwitch) continue;
      node.vertex = graph_.add_node(node.kind == Kind::kGpu ? 0 : 1);
      graph_[node.vertex].number = id;
      if (node.kind == Kind::kGpu) node.server = gpus++ / graph_.gpus_per_server.value_or(1);
    }
  }

  void add(const EdgeList::Edge& edge) {
    FileNode* gpu = &nodes_[edge.one];
    FileNode* nvswitch = &nodes_[edge.other];
    if (gpu->kind == Kind::kNvSwitch) std::swap(gpu, nvswitch);
    if (nvswitch->kind != Kind::kNvSwitch) {
      list_.connect(graph_, {gpu->vertex, nvswitch->vertex, edge.link});
      return;
    }
    if (gpu->kind != Kind::kGpu) throw file_.error("an NVSwitch can be linked only to GPUs");
    if (nvswitch->server && nvswitch->server != gpu->server) {
      throw file_.error(
          "this NVSwitch would join two servers; raise the header's GPUs in a server");
    }
    if (nvlink_delay_ && nvlink_delay_ != edge.link.delay) {
      throw file_.error(
          fmt::format("all links to NVSwitches must have one delay, and earlier ones "
                      "have {}",
                      exact_text(*nvlink_delay_)));
    }
    nvswitch->server = gpu->server;
    nvlink_delay_ = edge.link.delay;
    gpu->scale_up_rate += edge.link.rate;
    lossy_nvlinks_ += edge.link.loss != 0 ? 1 : 0;
  }

  // The name chooses the host stack's rates, which the file does not give.
  void add_scale_up(const std::string& gpu_type) {
    if (!nvlink_delay_) {
      graph_.scale_up = ScaleUp{"none"};
      return;
    }
    std::optional<Rate> rate;
    for (const FileNode& node : nodes_) {
      if (node.kind != Kind::kGpu) continue;
      if (rate && node.scale_up_rate != *rate) {
        throw InputError(fmt::format(
            "{}: GPU {} has {} to NVSwitches, but the GPUs before it have {}; give all the same",
            file_.path(), graph_[node.vertex].number, exact_text(node.scale_up_rate),
            exact_text(*rate)));
      }
      rate = node.scale_up_rate;
    }
    const bool ampere = gpu_type == "a100" || gpu_type == "a800";
    graph_.scale_up = {ampere ? "nvlink3" : "nvlink4", rate.value_or(Rate()), *nvlink_delay_ * 2};
  }

  // Every host needs a NIC, though nothing within one server uses it.
  void add_idle_switch(std::uint32_t number) {
    const NodeId leaf = graph_.add_node(1);
    graph_[leaf].number = number;
    for (NodeId gpu = 0; gpu < leaf; ++gpu) graph_.connect(gpu, leaf, {400_Gbps, 1_us});
    graph_.notes.push_back(fmt::format(
        "{}: its one server has no network, so the GPUs get NICs of 400Gbps on an added leaf{}.",
        file_name(file_.path()), number));
  }

  TextFile& file_;
  EdgeList list_;
  Graph graph_;
  std::vector<FileNode> nodes_;
  std::optional<Time> nvlink_delay_;
  std::int64_t lossy_nvlinks_ = 0;
};

}  // namespace

class SimaiTopology final : public TopologyFormat {
 public:
  Graph read(TextFile& file) const override { return SimaiReader(file).read(); }
};

template std::unique_ptr<TopologyFormat> create<TopologyFormat, SimaiTopology>();

}  // namespace fabricsim
