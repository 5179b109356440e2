#include "experiments/findings/idle_settings.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace fabricsim {
namespace {

struct Unused {
  std::vector<std::string> prefixes;  // of keys
  std::string because;

  bool holds(const std::string& key) const {
    return std::ranges::any_of(prefixes,
                               [&](const std::string& prefix) { return key.starts_with(prefix); });
  }
};

void add_unused_by_jobs(const Config& config, const TrafficSurvey& traffic,
                        std::vector<Unused>& all) {
  const HostCosts paid = traffic.host_costs;
  if (!paid.launch) all.push_back({{"host.launch_latency"}, "no job runs a collective"});
  if (!paid.channel_rate)
    all.push_back({{"host.channel_rate"}, "no job runs a pipelined ring or tree"});
  if (!traffic.uses_scale_up)
    all.push_back({{"host.scale_up_latency"}, "no message stays within a server"});
  if (traffic.uses_network) return;
  all.push_back({{"switch.", "pfc.", "ecn.", "classes.", "routing.", "transport.",
                  config.cluster.transport.congestion_control + ".", "host.send_latency",
                  "host.receive_latency", "host.message_gap", "host.bandwidth"},
                 "no message leaves its server"});
}

std::vector<Unused> unused_keys(const Setup& setup, const TrafficSurvey& traffic) {
  const ClusterSettings& cluster = setup.config().cluster;
  std::vector<Unused> all;
  if (!setup.fabric().scale_up)
    all.push_back({{"host.scale_up_latency"}, "the fabric has no scale-up switch"});
  if (setup.fabric().switches() == 1) {
    all.push_back({{"routing.salted", "routing.flowlet", "routing.adaptive", "routing.reps"},
                   "there is only one path"});
  }
  if (!cluster.transport.needs.marks() && !cluster.balancer->traits().learns_from_acks) {
    all.push_back({{"ecn.k", "ecn.pmax"},
                   fmt::format("the congestion control, {}, ignores marks",
                               cluster.transport.congestion_control)});
  }
  if (!setup.config().jobs.empty()) add_unused_by_jobs(setup.config(), traffic, all);
  return all;
}

}  // namespace

std::vector<Finding> idle_settings(const Setup& setup, const TrafficSurvey& traffic) {
  const std::vector<Unused> all = unused_keys(setup, traffic);
  std::vector<Finding> findings;
  for (const Declaration& declaration : setup.config().settings.declarations()) {
    // The MTU also sets the slices in which a scale-up switch moves data.
    if (!declaration.is_changed() || declaration.key == "transport.mtu") continue;
    const auto unused =
        std::ranges::find_if(all, [&](const Unused& some) { return some.holds(declaration.key); });
    if (unused == all.end()) continue;
    findings.push_back({"idle_setting", fmt::format("{} changes no time here: {}.", declaration.key,
                                                    unused->because)});
  }
  return findings;
}

}  // namespace fabricsim
