// fabricsim with one more congestion control, collective algorithm and format of topology.
#include <algorithm>

#include "experiments/cli/command.hpp"
#include "experiments/config/catalog.hpp"
#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"
#include "topologies/graph.hpp"

using namespace fabricsim;

// Additive increase, multiplicative decrease.
class AimdWindow : public CongestionControl {
 public:
  AimdWindow(const PathFacts& path, double kept)
      : path_(path), kept_(kept), window_(bytes_in(path.round_trip, path.line_rate)) {}

  Allowance allowance(Time /*now*/) const override { return {path_.line_rate, window_}; }

  Allowance acknowledged(const Feedback& ack) override {
    if (!ack.marked) {
      window_ += path_.mtu.scaled(ack.acknowledged / window_);
    } else if (ack.delivered >= next_cut_) {  // once a round trip
      window_ = std::max(path_.mtu, window_.scaled(kept_));
      next_cut_ = ack.delivered + ack.in_flight;
    }
    return allowance(ack.now);
  }

 private:
  PathFacts path_;
  double kept_;
  Bytes window_;
  Bytes next_cut_;
};

class Aimd : public CongestionScheme {
 public:
  void declare(const Parameters& aimd) override {
    aimd.add("kept", kept_, "Share of the window that a mark leaves", {0.0, 1.0});
  }

  Needs needs() const override { return {.acks = true, .echoes = true}; }

  std::unique_ptr<CongestionControl> open(const PathFacts& path) const override {
    return std::make_unique<AimdWindow>(path, kept_);
  }

 private:
  double kept_ = 0.5;
};

// A broadcast in which each member passes the whole buffer to the next.
class Relay : public Algorithm {
 public:
  bool supports(Operation operation) const override { return operation == Operation::kBroadcast; }

  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    const Member next = (me + 1) % ranks();
    if (me != call().root) co_yield Step::receive((me + ranks() - 1) % ranks(), buffer());
    if (next != call().root) co_yield Step::send(next, buffer());
  }

  Seconds alpha_beta(const Costs& costs) const override {
    return (ranks() - 1) * costs.on(scale_out_link()).time(call().size.real());
  }
};

// A line for each rack, with its number of hosts. One spine joins the racks.
class Racks : public TopologyFormat {
 public:
  Graph read(TextFile& file) const override {
    Graph graph("");
    const NodeId spine = graph.add_node(2);
    while (const auto line = file.next_line()) {
      const NodeId leaf = graph.add_node(1);
      graph.add_hosts(leaf, file.to_integer(*line, "a rack's hosts", 1, 64), Link());
      graph.connect(leaf, spine, Link());
    }
    return graph;
  }
};

int main(int argc, char** argv) {
  Catalog catalog;
  catalog.congestion_controls.push_back(
      {"aimd", "Halves its window on a mark", create<CongestionScheme, Aimd>});
  catalog.algorithms.push_back({"relay", "From each to the next", create<Algorithm, Relay>});
  catalog.topology_formats.push_back({"racks", "Hosts by rack", create<TopologyFormat, Racks>});
  return run_command_line(argc, argv, catalog);
}
