// htsim's fat-tree: "Nodes", "Tiers" and "Podsize", and then a block of settings for each "Tier".
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "sim/model.hpp"
#include "sim/text/text.hpp"
#include "topologies/formats/topology_format.hpp"
#include "topologies/graph.hpp"

namespace fabricsim {
namespace {

// The header's settings, or those of one tier.
class TopoBlock {
 public:
  TopoBlock(const TextFile& file, std::string name) : file_(&file), name_(std::move(name)) {}

  void set(const std::string& keyword, std::int64_t value) {
    if (!settings_.emplace(keyword, Entry{value, file_->line()}).second) {
      throw file_->error(fmt::format("{} gives {} twice", name_, keyword));
    }
  }

  bool has(const std::string& keyword) const { return settings_.contains(keyword); }

  std::int64_t get(const std::string& keyword, std::int64_t least, std::int64_t most) const {
    if (!has(keyword)) {
      throw InputError(fmt::format("{}: {} lacks {}; add it", file_->path(), name_, keyword));
    }
    const std::int64_t value = settings_.at(keyword).value;
    if (value < least || value > most) {
      throw error(keyword, fmt::format("must be from {} to {}, not {}", least, most, value));
    }
    return value;
  }

  InputError error(const std::string& keyword, std::string_view problem) const {
    return error_at(file_->path(), settings_.at(keyword).line,
                    fmt::format("{} {}", keyword, problem));
  }

  // The setting's value over `divisor`, which `what` names.
  std::int64_t divided(const std::string& keyword, std::int64_t divisor,
                       std::string_view what) const {
    const std::int64_t value = get(keyword, 1, kMostHosts);
    if (value % divisor == 0) return value / divisor;
    throw error(keyword, fmt::format("must be a multiple of {}, which is {}", what, divisor));
  }

  std::int64_t radix_down() const { return get("radix_down", 1, kMostPorts); }

  std::int64_t bundle() const { return has("bundle") ? get("bundle", 1, kMostPorts) : 1; }

  std::int64_t gbps() const { return get("downlink_speed_gbps", 1, 100'000); }

  Time nanoseconds(const std::string& keyword) const { return 1_ns * get(keyword, 0, 100'000'000); }

  Time switch_latency() const {
    return has("switch_latency_ns") ? nanoseconds("switch_latency_ns") : Time();
  }

 private:
  struct Entry {
    std::int64_t value;
    std::int64_t line;
  };

  const TextFile* file_;
  std::string name_;
  std::map<std::string, Entry> settings_;
};

class HtsimTiers {
 public:
  explicit HtsimTiers(TextFile& file) : path_(file.path()), header_(file, "the header") {
    TopoBlock* block = &header_;
    while (const auto whole = file.next_line()) {
      const std::string_view line = trimmed(whole->substr(0, whole->find('#')));
      if (line.empty()) continue;
      const std::size_t space = std::min(line.size(), line.find_first_of(" \t"));
      const std::string keyword = lower_case(line.substr(0, space));
      if (keyword != "tier") {
        check_keyword(file, keyword, block == &header_);
        block->set(keyword, file.to_integer(line.substr(space), keyword));
        queue_sizes_ += keyword.starts_with("queue_") ? 1 : 0;
        continue;
      }
      const std::int64_t count = header_.get("tiers", 2, 3);
      while (std::ssize(tiers_) < count) {
        tiers_.emplace_back(file, fmt::format("tier {}", tiers_.size()));
      }
      block = &tiers_[file.to_integer(line.substr(space), "a tier", 0, count - 1)];
    }
    if (tiers_.empty()) throw file.error("the file ends before 'Tier 0'");
  }

  Graph graph() const {
    const bool has_core = tiers_.size() == 3;
    const std::int64_t hosts = header_.get("nodes", 1, kMostHosts);
    const std::int64_t pods =
        header_.divided("nodes", header_.get("podsize", 1, hosts), "the pod size");
    if (!has_core && pods > 1) throw header_.error("podsize", "must equal nodes with two tiers");
    if (tiers_[0].bundle() != 1) throw tiers_[0].error("bundle", "must be 1 toward hosts");
    const std::int64_t leaves = header_.divided("podsize", tiers_[0].radix_down(), "radix_down");
    const std::int64_t spines = fan_out(0, leaves);
    const std::int64_t cores = has_core ? fan_out(1, pods) : 0;  // above each spine
    const auto real = [](std::int64_t count) { return static_cast<double>(count); };
    check_size("path", real(hosts),
               real(hosts) + real(pods * spines) * real(leaves * tiers_[1].bundle() +
                                                        cores * tiers_.back().bundle()));

    Graph graph("");
    const NodeId first_core = graph.add_nodes(spines * cores, 3);
    for (std::int64_t pod = 0; pod < pods; ++pod) {
      const NodeId first_leaf = graph.add_nodes(leaves, 1, pod);
      for (NodeId leaf = 0; leaf < leaves; ++leaf) {
        graph.add_hosts(first_leaf + leaf, tiers_[0].radix_down(), downlink(0));
      }
      for (std::int64_t position = 0; position < spines; ++position) {
        const NodeId spine = graph.add_node(2, pod);
        connect(graph, spine, {first_leaf, leaves, 1}, 1);
        if (has_core) connect(graph, spine, {first_core + position, cores, spines}, 2);
      }
    }
    if (queue_sizes_ > 0) {
      graph.notes.push_back(fmt::format(
          "{}: queue sizes, ignored because [switch] sets the buffers: {}.", path_, queue_sizes_));
    }
    return graph;
  }

 private:
  struct Peers {
    std::int64_t first;
    std::int64_t count;
    std::int64_t stride;
  };

  static void check_keyword(const TextFile& file, const std::string& keyword, bool in_header) {
    const std::vector<std::string> known =
        split_list(in_header ? "nodes, tiers, podsize, tier"
                             : "downlink_speed_gbps, radix_down, radix_up, oversubscribed, bundle, "
                               "queue_down, queue_up, downlink_latency_ns, switch_latency_ns");
    if (std::ranges::count(known, keyword) > 0) return;
    const std::string nearest = nearest_word(keyword, known);
    throw file.error(fmt::format(
        "'{:.40}' is no keyword of {}{}", keyword, in_header ? "the header" : "a tier",
        is_near(keyword, nearest) ? fmt::format("; the nearest is '{}'", nearest) : ""));
  }

  // How many switches one of `tier` is linked to above. Each of those has `children` below it.
  std::int64_t fan_out(std::size_t tier, std::int64_t children) const {
    const TopoBlock& lower = tiers_[tier];
    const TopoBlock& upper = tiers_[tier + 1];
    if (upper.radix_down() != children * upper.bundle()) {
      throw upper.error("radix_down",
                        fmt::format("must be {}, for bundles of {} to {} switches",
                                    children * upper.bundle(), upper.bundle(), children));
    }
    const std::int64_t down = lower.radix_down() * lower.gbps();
    const std::int64_t up = lower.get("radix_up", 1, kMostPorts) * upper.gbps();
    if (lower.has("oversubscribed") && lower.get("oversubscribed", 1, kMostPorts) * up != down) {
      throw lower.error(
          "oversubscribed",
          fmt::format("disagrees with the ports, which give {} Gb/s down and {} up", down, up));
    }
    return lower.divided("radix_up", upper.bundle(), "the bundle of the tier above");
  }

  // Half a switch's latency goes on each of its links, so every path through it pays the whole.
  Link downlink(std::size_t tier) const {
    const TopoBlock& block = tiers_[tier];
    const Time below = tier > 0 ? tiers_[tier - 1].switch_latency() : Time();
    return {1_Gbps * block.gbps(),
            block.nanoseconds("downlink_latency_ns") + (block.switch_latency() + below) / 2};
  }

  void connect(Graph& graph, NodeId spine, Peers peers, std::size_t tier) const {
    const Link link = downlink(tier);
    for (std::int64_t i = 0; i < peers.count; ++i) {
      graph.connect(static_cast<NodeId>(peers.first + i * peers.stride), spine, link,
                    tiers_[tier].bundle());
    }
  }

  std::string path_;
  std::int64_t queue_sizes_ = 0;
  TopoBlock header_;
  std::vector<TopoBlock> tiers_;
};

}  // namespace

class HtsimTopology final : public TopologyFormat {
 public:
  Graph read(TextFile& file) const override { return HtsimTiers(file).graph(); }
};

template std::unique_ptr<TopologyFormat> create<TopologyFormat, HtsimTopology>();

}  // namespace fabricsim
