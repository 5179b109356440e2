#include "models/workloads/schedule/schedule_plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "models/workloads/collective.hpp"
#include "models/workloads/schedule/matching.hpp"
#include "models/workloads/schedule/replay.hpp"

namespace fabricsim {
namespace {

constexpr double kMostBytesOfRank = 0x1p60;
constexpr double kMostTaskRuns = 0x1p31;  // over all ranks

// All that a collective's plan depends on, beside the group's shape.
auto key_of(const CollectiveCall& call) {
  std::vector<Bytes> shares;
  shares.reserve(call.shares.size());
  for (const Slice& share : call.shares) shares.push_back(share.size);
  return std::tuple(call.operation, call.size, call.root, shares, call.homeward, call.algorithm,
                    call.protocol, call.chunk, call.channels);
}

}  // namespace

SchedulePlan::SchedulePlan(Schedule schedule, Site site, Time start, int rounds)
    : schedule_(std::move(schedule)), site_(std::move(site)), start_(start) {
  for (TaskGraph& graph : schedule_.graphs) graph.index();
  form_groups();
  plan_calls();
  check_paths();
  match_messages(*this, schedule_);
  for (TaskGraph& graph : schedule_.graphs) {
    if (rounds == 1) break;
    graph.loop(0, rounds);
    graph.index();
  }
  count_uses();
  find_cohorts();
}

void SchedulePlan::form_groups() {
  memberships_.resize(schedule_.ranks);
  for (std::uint32_t index = 0; index < schedule_.communicators.size(); ++index) {
    auto& groups = groups_.emplace_back();
    for (const std::vector<RankId>& ranks : schedule_.communicators[index].groups) {
      const auto group = static_cast<std::uint32_t>(groups.size());
      for (Member member = 0; member < ranks.size(); ++member) {
        memberships_[ranks[member]].push_back({index, group, member});
      }
      groups.push_back(std::make_shared<Group>(site_.platform, site_.hosts, ranks));
    }
  }
}

void SchedulePlan::plan_calls() {
  std::map<decltype(key_of({})), std::map<std::uint64_t, std::shared_ptr<Collective>>> planned;
  for (const auto& [communicator, call, own, own_name] : schedule_.calls) {
    first_operation_.push_back(operations_.size());
    auto& by_shape = planned[key_of(call)];
    std::map<std::uint64_t, std::shared_ptr<const PlannedExchange>> own_by_shape;
    const auto exchange_on = [&](const std::shared_ptr<const Group>& group) -> const Exchange* {
      if (own) {
        std::shared_ptr<const PlannedExchange>& known = own_by_shape[group->shape()];
        if (!known) exchanges_.push_back(known = own(*group));
        return known.get();
      }
      std::shared_ptr<Collective>& known = by_shape[group->shape()];
      if (known) known->keep_flows();
      if (!known) exchanges_.push_back(known = std::make_shared<Collective>(group, call, site_));
      return known.get();
    };
    for (const std::shared_ptr<const Group>& group : groups_[communicator]) {
      operations_.push_back(
          {exchange_on(group), group->ranks(), static_cast<std::uint32_t>(operations_.size())});
    }
  }
  first_operation_.push_back(operations_.size());
}

void SchedulePlan::check_paths() const {
  const std::uint32_t width = schedule_.width();
  for (RankId first = 0; first < schedule_.ranks; first += width) {
    std::set<RankId> peers{first};
    for (const Task& task : schedule_.of(first).tasks) {
      if (task.kind != Task::Kind::kSend || !peers.insert(task.peer).second) continue;
      for (RankId place = 0; place < width; ++place) {
        require_path(site_.platform, hosts()[first + place], hosts()[task.peer + place]);
      }
    }
  }
}

void SchedulePlan::count_uses() {
  const std::uint32_t width = schedule_.width();
  double runs = 0;
  for (RankId first = 0; first < schedule_.ranks; first += width) {
    Uses& uses = uses_.emplace_back();
    uses.sends.resize(std::max<std::size_t>(1, schedule_.parts.size()));
    std::map<std::pair<std::uint32_t, std::uint8_t>, std::int64_t> calls;
    double bytes = 0;
    for (const Task& task : schedule_.of(first).tasks) {
      const auto own_runs = static_cast<double>(task.runs);
      runs += own_runs * width;
      if (!task.label.empty()) timeline_rows_ += own_runs * width;
      if (task.kind != Task::Kind::kReceive) bytes += own_runs * task.size.real();
      if (bytes > kMostBytesOfRank)
        throw schedule_.error("a rank sends more than 1 EiB, which is the limit");
      if (task.kind == Task::Kind::kCollective) calls[{task.call, task.part}] += task.runs;
      if (task.kind != Task::Kind::kSend || task.peer == first) continue;
      uses.sends[task.part].push_back(
          FlowDemand{first, task.peer, task.channel, task.size}.times(task.runs));
    }
    for (const auto& [call, count] : calls) uses.calls.push_back({call.first, call.second, count});
    for (std::vector<FlowDemand>& sends : uses.sends) sends = merged(std::move(sends));
  }
  if (runs <= kMostTaskRuns) return;
  throw schedule_.error(
      fmt::format("the job has {:.2g} operations over all ranks and rounds, and "
                  "the limit is {:.2g}; make it smaller, or lower 'repeat'",
                  runs, kMostTaskRuns));
}

void SchedulePlan::list_flows(RankId rank, std::optional<std::size_t> part,
                              const FlowVisitor& visit) const {
  const Uses& uses = uses_[rank / schedule_.width()];
  for (const Uses::Call& use : uses.calls) {
    if (part && use.part != *part) continue;
    const Membership& place = *std::ranges::lower_bound(
        memberships_[rank], schedule_.calls[use.call].communicator, {}, &Membership::communicator);
    const GroupOperation& operation = operations_of(use.call)[place.group];
    operation.exchange->for_each_flow(place.member, [&](FlowDemand flow) {
      flow.source = rank;
      flow.destination = operation.ranks[flow.destination];
      visit(flow.times(use.runs));
    });
  }
  list_sends(rank, part, visit);
}

void SchedulePlan::list_sends(RankId rank, std::optional<std::size_t> part,
                              const FlowVisitor& visit) const {
  const Uses& uses = uses_[rank / schedule_.width()];
  for (std::size_t own = 0; own < uses.sends.size(); ++own) {
    if (part && own != *part) continue;
    for (FlowDemand flow : uses.sends[own]) {
      flow.destination += rank - std::exchange(flow.source, rank);
      visit(flow);
    }
  }
}

// Rank by rank, so that the flows of a large job are never all in memory.
void SchedulePlan::for_each_flow(std::optional<std::size_t> part, const FlowVisitor& visit) const {
  std::vector<FlowDemand> own;
  for (RankId rank = 0; rank < schedule_.ranks; ++rank) {
    own.clear();
    list_flows(rank, part, [&](const FlowDemand& flow) { own.push_back(flow); });
    for (const FlowDemand& flow : merged(own)) visit(flow);
  }
}

const Estimate& SchedulePlan::estimate() const {
  std::call_once(estimated_, [&] {
    estimate_ = replay_by_formula(*this);
    add_lower_bound(*this, estimate_);
  });
  return estimate_;
}

Time SchedulePlan::ideal_time() const {
  std::call_once(idealised_, [&] { ideal_time_ = replay_without_network(*this); });
  return ideal_time_;
}

}  // namespace fabricsim
