#include "models/workloads/traces/collective_order.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include <fmt/core.h>

#include "models/workloads/collective.hpp"

namespace fabricsim {
namespace {

// The turns of each communicator, and how far each rank has got through them.
class CollectiveTurns {
 public:
  struct Turn {
    RankId first_rank;
    TaskId first_task;
    Bytes size;
  };

  explicit CollectiveTurns(Schedule& trace) : trace_(trace), progress_(trace.communicators.size()) {
    for (std::size_t index = 0; index < progress_.size(); ++index) {
      for (const std::vector<RankId>& ranks : trace.communicators[index].groups) {
        for (const RankId rank : ranks) {
          if (rank % trace.width() == 0) progress_[index].taken[rank] = 0;
        }
      }
    }
    for (RankId rank = 0; rank < trace.ranks; rank += trace.width()) number(rank);
    check_all_take_part();
  }

  // Each task's `tag` is its turn.
  const Turn& of(const Task& task) const { return progress_[task.communicator].turns[task.tag]; }

 private:
  struct Progress {
    std::vector<Turn> turns;
    std::map<RankId, std::size_t> taken;
  };

  void number(RankId rank) {
    TaskGraph& own = trace_.graphs[rank / trace_.width()];
    own.index();
    std::vector<TaskId> order = own.order();
    if (order.size() < own.tasks.size()) {  // any will do, as the replay names the cycle
      order.resize(own.tasks.size());
      std::iota(order.begin(), order.end(), 0);
    }
    std::unordered_map<std::uint32_t, TaskId> latest;  // of each communicator
    for (const TaskId task : order) {
      if (own.tasks[task].kind != Task::Kind::kCollective) continue;
      own.tasks[task].tag = take_turn(rank, task);
      const auto [previous, is_first] = latest.try_emplace(own.tasks[task].communicator, task);
      if (!is_first) own.require(task, std::exchange(previous->second, task));
    }
  }

  std::int64_t take_turn(RankId rank, TaskId task) {
    const Task& own = trace_.of(rank).tasks[task];
    const std::string& name = trace_.communicators[own.communicator].name;
    auto& [turns, taken] = progress_[own.communicator];
    if (!taken.contains(rank)) {
      throw trace_.error(fmt::format("{} is on {}, which does not hold that rank",
                                     trace_.describe(rank, task), name));
    }
    const std::size_t number = taken[rank]++;
    if (number == turns.size()) turns.push_back({rank, task, own.size});
    Turn& turn = turns[number];
    if (own.operation != trace_.of(turn.first_rank).tasks[turn.first_task].operation) {
      throw trace_.error(fmt::format(
          "collective {} of {} is both {} and {}; make the ranks agree", number + 1, name,
          trace_.describe(turn.first_rank, turn.first_task), trace_.describe(rank, task)));
    }
    if (own.size != trace_.of(turn.first_rank).tasks[turn.first_task].size) {
      trace_.note("calls of a collective whose ranks differ in size, run at the largest");
    }
    turn.size = std::max(turn.size, own.size);
    return static_cast<std::int64_t>(number);
  }

  void check_all_take_part() const {
    for (std::size_t index = 0; index < progress_.size(); ++index) {
      for (const auto& [rank, taken] : progress_[index].taken) {
        if (taken == progress_[index].turns.size()) continue;
        const Turn& turn = progress_[index].turns[taken];
        throw trace_.error(fmt::format("{} is unmatched: rank {} has only {} collectives on {}",
                                       trace_.describe(turn.first_rank, turn.first_task), rank,
                                       taken, trace_.communicators[index].name));
      }
    }
  }

  Schedule& trace_;
  std::vector<Progress> progress_;  // by communicator
};

}  // namespace

void order_collectives(Schedule& trace, const CollectiveCall& wanted,
                       const Registry<Algorithm>& algorithms) {
  if (trace.communicators.empty()) return;
  const CollectiveTurns turns(trace);
  std::map<std::tuple<std::uint32_t, Operation, Bytes, Member>, std::uint32_t> calls;
  for (TaskGraph& graph : trace.graphs) {
    for (Task& task : graph.tasks) {
      if (task.kind != Task::Kind::kCollective) continue;
      const CollectiveTurns::Turn& turn = turns.of(task);
      const Member root = trace.of(turn.first_rank).tasks[turn.first_task].peer;
      task.size = turn.size;
      const auto [known, is_new] = calls.try_emplace(
          {task.communicator, task.operation, task.size, root}, trace.calls.size());
      task.call = known->second;
      if (!is_new) continue;
      CollectiveCall call{.operation = task.operation,
                          .size = task.size,
                          .root = root,
                          .protocol = wanted.protocol};
      if (wanted.algorithm == "best" ||
          std::ranges::count(algorithms_for(task.operation, algorithms), wanted.algorithm) > 0) {
        call.algorithm = wanted.algorithm;
      }
      trace.calls.push_back({task.communicator, call});
    }
  }
}

}  // namespace fabricsim
