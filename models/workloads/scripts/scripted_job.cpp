#include "models/workloads/scripts/scripted_job.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <fmt/core.h>

#include "models/analytic/lower_bound.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

// Below this, operators of training clusters look for a fault.
constexpr double kLeastScalingEfficiency = 0.8;

std::string efficiency_alarm(double efficiency, Time step, Time exposed, Time idle) {
  const std::string bubble =
      fmt::format(", and {:.0f}% is pipeline bubble or uneven load, which no network cures",
                  100 * (idle / step));
  return fmt::format(
      "Scaling efficiency is {:.0f}%, below the operators' alarm of 80%. Of a step, {:.0f}% is "
      "exposed communication{}.",
      100 * efficiency, 100 * (exposed / step), idle > Time() ? bubble : "");
}

}  // namespace

void ScriptedJob::plan(RandomStream random) {
  script_ = write_script(random);
  const double operations = static_cast<double>(script_.numbers) * script_.width * repeat();
  if (operations > std::numeric_limits<std::int32_t>::max()) {
    throw SettingError(key(repeat() > 1 ? "repeat" : "kind"),
                       fmt::format("the job has {:.2g} operations over all ranks and rounds, and "
                                   "the limit is 2.1e+09; make it smaller",
                                   operations));
  }
  script_.alpha_beta_time();  // refuses a step that the clock cannot hold
  merge_flows();
}

Bytes ScriptedJob::checked_size(double bytes, std::string_view setting) const {
  if (bytes <= kLargestExchange.real()) return Bytes::nearest(bytes);
  throw SettingError(key(setting),
                     fmt::format("makes an exchange of {:.3g} bytes, and the limit is {}", bytes,
                                 exact_text(kLargestExchange)));
}

std::vector<std::pair<const Exchange*, std::int64_t>> ScriptedJob::uses_of_exchanges() const {
  std::unordered_map<const Exchange*, std::int64_t> counts;
  for (const auto& tasks : script_.stages) {
    for (const ScriptTask& task : tasks) {
      if (task.kind != ScriptTask::Kind::kAwait) ++counts[task.exchange];
    }
  }
  std::vector<std::pair<const Exchange*, std::int64_t>> uses;
  uses.reserve(script_.exchanges.size());
  for (const auto& exchange : script_.exchanges) {
    uses.emplace_back(exchange.get(), counts[exchange.get()]);
  }
  return uses;
}

void ScriptedJob::merge_flows() {
  std::vector<FlowDemand> all;
  for (const auto& use : uses_of_exchanges()) {
    use.first->for_each_flow([&](FlowDemand flow, Bytes /*payload*/) {
      flow.size = flow.size * use.second;
      all.push_back(flow);
    });
  }
  flows_ = merged(std::move(all));
}

std::unique_ptr<RankProgram> ScriptedJob::program(RankId rank) const {
  return script_.program(rank, start());
}

void ScriptedJob::for_each_flow(const std::function<void(const FlowDemand&)>& visit) const {
  for (const FlowDemand& flow : flows_) visit(flow);
}

Estimate ScriptedJob::estimate() const {
  Estimate estimate{.alpha_beta = script_.alpha_beta_time(),
                    .least_round = script_.time_without_network()};
  for (const auto& exchange : script_.exchanges) {
    if (!estimate.scale_out) estimate.scale_out = exchange->form().scale_out;
    if (!estimate.scale_up) estimate.scale_up = exchange->form().scale_up;
  }
  LowerBound cuts(platform());
  for (const FlowDemand& flow : flows_) {
    cuts.add(hosts()[flow.source], hosts()[flow.destination], flow.size);
    estimate.size += flow.size / ranks();
  }
  estimate.lower_bound = std::max(estimate.least_round, cuts.time());
  return estimate;
}

HostCosts ScriptedJob::host_costs() const {
  HostCosts costs;
  for (const auto& exchange : script_.exchanges) costs |= exchange->host_costs();
  return costs;
}

std::vector<TrafficPart> ScriptedJob::traffic() const {
  std::vector<TrafficPart> traffic;
  for (const std::string& name : parts()) traffic.push_back({name});
  for (const auto& use : uses_of_exchanges()) {
    TrafficPart& part = *std::ranges::find(traffic, use.first->part(), &TrafficPart::name);
    use.first->for_each_flow([&](FlowDemand flow, Bytes payload) {
      flow.size = payload * use.second;
      part.flows.push_back(flow);
    });
  }
  return traffic;
}

std::vector<JobFigure> ScriptedJob::figures(const Outcome& outcome, Time time) const {
  const Time step = step_time(time);
  const Time ideal = script_.time_without_network();
  std::vector<JobFigure> figures{
      JobFigure::of_time("step_time", "The mean time of a round", step),
      JobFigure::of_time("ideal_step_time", "The same if communication took no time", ideal)};
  auto exposed = step == kNever ? std::map<std::string, Time>() : script_.exposed(outcome, index());
  for (const std::string& part : parts()) {
    figures.push_back(JobFigure::of_time(
        "exposed_" + part,
        fmt::format("What {} communication adds to a step's critical path", part),
        step == kNever ? kNever : exposed[part] / repeat()));
  }
  const bool computes = step != kNever && ideal > Time();
  const double efficiency = computes ? script_.mean_compute() / step : NAN;
  figures.push_back({"scaling_efficiency", "1", "The share of a step that the mean rank computes",
                     efficiency, true});
  if (efficiency < kLeastScalingEfficiency) {
    figures.back().alarm =
        efficiency_alarm(efficiency, step, step - ideal, ideal - script_.mean_compute());
  }
  figures.push_back({"amdahl_limit", "1", "The most that any faster network could speed up a step",
                     computes ? step / ideal : NAN});
  return figures;
}

std::vector<int> squarest_grid(int ranks, int dimensions) {
  if (dimensions == 1) return {ranks};
  std::vector<int> best;
  for (int least = 1; least * least <= ranks; ++least) {
    if (ranks % least != 0) continue;
    std::vector<int> grid = squarest_grid(ranks / least, dimensions - 1);
    grid.push_back(least);
    if (least <= grid[dimensions - 2] && (best.empty() || grid < best)) best = grid;
  }
  return best;
}

}  // namespace fabricsim
