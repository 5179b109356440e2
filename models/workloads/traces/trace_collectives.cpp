#include "models/workloads/traces/trace_collectives.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/core.h>

#include "topologies/bandwidth.hpp"

namespace fabricsim {
namespace {

// No member has its result before all that is sent to it has come in.
Time least_inflow(const TraceSetting& setting, const Group& group,
                  const std::unordered_map<RankId, std::array<Bytes, 2>>& inflow) {
  if (inflow.size() < group.size()) return {};
  Time least = kNever;
  for (const auto& [rank, bytes] : inflow) {
    least = std::min(least, std::max(setting.least_to_enter(rank, false, bytes[0]),
                                     setting.least_to_enter(rank, true, bytes[1])));
  }
  return least;
}

}  // namespace

bool TraceSetting::within_server(RankId one, RankId other) const {
  return platform.fabric->share_scale_up(hosts[one], hosts[other]);
}

Time TraceSetting::least_to_enter(RankId rank, bool by_scale_up, Bytes size) const {
  if (size == 0_B) return {};
  const Fabric& fabric = *platform.fabric;
  Rate rate = injection_rate(fabric, hosts[rank]);
  Time delay = std::ranges::min(fabric.ports_of(hosts[rank]), {}, &Port::delay).delay;
  if (by_scale_up && fabric.scale_up) {
    rate = fabric.scale_up->rate;
    delay = fabric.scale_up->delay;
  }
  return to_time_below(size.real() * per_byte(rate)) + delay;
}

TraceCollectives::TraceCollectives(Trace& trace, const TraceSetting& setting,
                                   const FlowVisitor& visit) {
  for (const Communicator& communicator : trace.communicators) {
    Groups& made = communicators_.emplace_back();
    for (const std::vector<RankId>& ranks : communicator.groups) {
      for (Member member = 0; member < ranks.size(); ++member) {
        made.places[ranks[member]] = {made.groups.size(), member};
      }
      made.groups.push_back(std::make_shared<Group>(setting.platform, setting.hosts, ranks));
    }
  }
  for (RankId rank = 0; rank < trace.by_rank.size(); ++rank) number_calls(trace, rank);
  check_all_take_part(trace);
  for (Call& call : calls_) {
    const TraceOp& op = trace.of(call.first_rank).ops[call.first_op];
    call.plan = &plans_[{op.communicator, op.operation, call.size, op.peer}];
    ++call.plan->calls;
  }
  make_plans(setting, visit);
}

void TraceCollectives::number_calls(Trace& trace, RankId rank) {
  RankTrace& own = trace.by_rank[rank];
  own.index();
  if (communicators_.empty()) return;
  std::vector<OpId> order = own.order();
  if (order.size() < own.ops.size()) {  // any will do, as the replay names the cycle
    order.resize(own.ops.size());
    std::iota(order.begin(), order.end(), 0);
  }
  std::unordered_map<std::uint32_t, OpId> latest;  // of each communicator
  for (const OpId op : order) {
    if (own.ops[op].kind != TraceOp::Kind::kCollective) continue;
    own.ops[op].tag = call_of(trace, rank, op);
    const auto [previous, is_first] = latest.try_emplace(own.ops[op].communicator, op);
    if (!is_first) own.require(op, std::exchange(previous->second, op));
  }
  own.index();
}

std::uint32_t TraceCollectives::call_of(Trace& trace, RankId rank, OpId op) {
  const TraceOp& own = trace.of(rank).ops[op];
  const std::string& name = trace.communicators[own.communicator].name;
  Groups& groups = communicators_[own.communicator];
  if (!groups.places.contains(rank)) {
    throw trace.error(
        fmt::format("{} is on {}, which does not hold that rank", trace.describe(rank, op), name));
  }
  const std::size_t turn = groups.calls_made[rank]++;
  if (turn == groups.calls.size()) {
    groups.calls.push_back(calls_.size());
    calls_.push_back({rank, op, own.size});
  }
  Call& call = calls_[groups.calls[turn]];
  const TraceOp& first = trace.of(call.first_rank).ops[call.first_op];
  if (own.operation != first.operation) {
    throw trace.error(fmt::format("collective {} of {} is both {} and {}; make the ranks agree",
                                  turn + 1, name, trace.describe(call.first_rank, call.first_op),
                                  trace.describe(rank, op)));
  }
  if (own.size != first.size) {
    trace.note("calls of a collective whose ranks differ in size, run at the largest");
  }
  call.size = std::max(call.size, own.size);
  return groups.calls[turn];
}

void TraceCollectives::check_all_take_part(const Trace& trace) const {
  if (trace.is_uniform()) return;
  for (std::size_t index = 0; index < communicators_.size(); ++index) {
    const Groups& groups = communicators_[index];
    for (const RankId rank : trace.communicators[index].groups.front()) {
      const std::size_t made = groups.calls_made.contains(rank) ? groups.calls_made.at(rank) : 0;
      if (made == groups.calls.size()) continue;
      const Call& call = calls_[groups.calls[made]];
      throw trace.error(fmt::format("{} is unmatched: rank {} has only {} collectives on {}",
                                    trace.describe(call.first_rank, call.first_op), rank, made,
                                    trace.communicators[index].name));
    }
  }
}

void TraceCollectives::make_plans(const TraceSetting& setting, const FlowVisitor& visit) {
  for (auto& entry : plans_) {
    const auto& [communicator, operation, size, root] = entry.first;
    Plan& plan = entry.second;
    CollectiveCall call{
        .operation = operation, .size = size, .root = root, .protocol = setting.protocol};
    if (setting.algorithm == "best" ||
        std::ranges::count(algorithms_for(operation), setting.algorithm) > 0) {
      call.algorithm = setting.algorithm;
    }
    for (const auto& group : communicators_[communicator].groups) {
      const Collective& collective =
          *plan.by_group.emplace_back(std::make_unique<Collective>(group, call, setting.given));
      std::unordered_map<RankId, std::array<Bytes, 2>> inflow;  // by NIC and by scale-up port
      collective.for_each_flow([&](const FlowDemand& flow) {
        inflow[flow.destination][setting.within_server(flow.source, flow.destination) ? 1 : 0] +=
            flow.size;
        visit({flow.source, flow.destination, flow.channel, flow.size * plan.calls});
      });
      host_costs_ |= collective.host_costs();
      const Time launch = collective.algorithm().launch_latency();
      Figures& figures = plan.figures;
      figures = {std::max(figures.alpha_beta, collective.estimate().alpha_beta),
                 std::min(figures.least_launch, launch),
                 std::min(figures.least_transfer, launch + least_inflow(setting, *group, inflow))};
    }
  }
}

Activity TraceCollectives::activity(RankId rank, const TraceOp& collective,
                                    std::uint32_t id) const {
  const auto [group, member] = communicators_[collective.communicator].places.at(rank);
  return calls_[collective.tag].plan->by_group[group]->activity(member, id);
}

bool TraceCollectives::uses(std::string_view algorithm) const {
  return std::ranges::any_of(plans_, [&](const auto& entry) {
    return algorithm == "best" || entry.second.by_group.front()->estimate().algorithm == algorithm;
  });
}

void TraceCollectives::name_links(Estimate& estimate) const {
  const auto keep_faster = [](std::optional<AlphaBeta>& kept, const std::optional<AlphaBeta>& own) {
    if (own && (!kept || own->bandwidth > kept->bandwidth)) kept = own;
  };
  for (const auto& [key, plan] : plans_) {
    keep_faster(estimate.scale_out, plan.by_group.front()->estimate().scale_out);
    keep_faster(estimate.scale_up, plan.by_group.front()->estimate().scale_up);
  }
}

}  // namespace fabricsim
