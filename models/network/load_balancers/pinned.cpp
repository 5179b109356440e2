// Segment routing: a packet's entropy spells out its path, which the user lists or a planner picks.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "models/network/load_balancer.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"
#include "topologies/routing/path_planner.hpp"

namespace fabricsim {
namespace {

class NextSegment : public PortChooser {
 public:
  std::size_t choose(Packet& packet, std::span<const NextHop> candidates,
                     const PortLoads& /*loads*/) override {
    const std::size_t choice = packet.entropy % candidates.size();
    packet.entropy /= candidates.size();
    return choice;
  }
};

}  // namespace

class Pinned : public LoadBalancer {
 public:
  void declare(const Parameters& routing) override {
    routing.add(
        "paths", listed_,
        "Paths to use, each from the host whose NIC sends, such as [[\"host0\", \"spine1\", "
        "\"host9\"]]. Other connections are planned to avoid each other");
  }

  Traits traits() const override { return {.spells_path = true}; }

  std::unique_ptr<PortChooser> chooser(const ChooserSite& /*site*/) const override {
    return std::make_unique<NextSegment>();
  }

  EntropyPlan plan(const Fabric& fabric, const Routes& routes, bool all_jobs,
                   const std::function<std::vector<PlannedConnection>()>& list) const override {
    check_pinnable(routes);
    const std::vector<PlannedConnection> connections = list();
    std::vector<Demand> demands;
    demands.reserve(connections.size());
    for (const auto& connection : connections)
      demands.push_back({connection.endpoints, connection.size});
    std::vector<PathCode> codes = plan_paths(fabric, routes, demands);
    if (!listed_.empty()) {
      try {
        follow_listed_paths(fabric, routes, all_jobs, demands, codes);
      } catch (const InputError& error) {
        throw SettingError("routing.paths", error.what());
      }
    }

    EntropyPlan plan;
    plan.reserve(connections.size());
    for (std::size_t i = 0; i < connections.size(); ++i)
      plan.emplace_back(connections[i].key, codes[i]);
    std::ranges::sort(plan);
    return plan;
  }

 private:
  // Several paths between the same hosts go to their connections in turn.
  void follow_listed_paths(const Fabric& fabric, const Routes& routes, bool all_jobs,
                           std::span<const Demand> demands, std::span<PathCode> codes) const {
    struct Choices {
      std::vector<std::span<const std::string>> paths;
      std::size_t used = 0;
    };

    std::map<std::pair<std::string, std::string>, Choices> by_hosts;
    for (const std::vector<std::string>& path : listed_) {
      if (path.size() < 2) throw InputError("a path needs at least its two hosts");
      by_hosts[{lower_case(path.front()), lower_case(path.back())}].paths.emplace_back(
          path.begin() + 1, path.end() - 1);
    }
    const auto host_of = [&](PortId port) {
      return lower_case(fabric.node_name(fabric.ports[port].node));
    };
    for (std::size_t i = 0; i < demands.size(); ++i) {
      const Endpoints ends = demands[i].endpoints;
      const auto found = by_hosts.find({host_of(ends.source), host_of(ends.destination)});
      if (found == by_hosts.end()) continue;
      auto& [paths, used] = found->second;
      codes[i] = path_through(fabric, routes, ends, paths[used++ % paths.size()]);
    }
    for (const auto& [hosts, choices] : by_hosts) {
      if (!all_jobs || choices.used >= choices.paths.size()) continue;
      throw InputError(fmt::format(
          "lists {} from {} to {}, but the jobs open {} between their NICs; remove the rest",
          counted(std::ssize(choices.paths), "path"), hosts.first, hosts.second,
          counted(choices.used, "connection")));
    }
  }

  std::vector<std::vector<std::string>> listed_;
};

template std::unique_ptr<LoadBalancer> create<LoadBalancer, Pinned>();

}  // namespace fabricsim
