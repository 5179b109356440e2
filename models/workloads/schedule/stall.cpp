#include "models/workloads/schedule/stall.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace fabricsim {
namespace {

constexpr std::size_t kMostStepsNamed = 8;

class StallSearch {
 public:
  StallSearch(const Schedule& schedule, const TaskStates& states)
      : schedule_(schedule), states_(states) {}

  InputError explain(TaskRef stuck) {
    std::vector<TaskRef> path;
    std::map<TaskRef, std::size_t> visited;
    for (; visited.emplace(stuck, path.size()).second; stuck = awaited_by(stuck)) {
      path.push_back(stuck);
    }
    const std::span<const TaskRef> cycle = std::span(path).subspan(visited[stuck]);
    std::string text;
    for (const TaskRef step : cycle.first(std::min(cycle.size(), kMostStepsNamed))) {
      text += describe(step) + (text.empty() ? "" : ", which") + " waits for ";
    }
    if (cycle.size() > kMostStepsNamed) {
      text += fmt::format("{} more, the last of which waits for ", cycle.size() - kMostStepsNamed);
    }
    return schedule_.error(fmt::format("there is a dependency cycle: {}{}; break it", text,
                                       cycle.size() == 1 ? "itself" : "the first"));
  }

 private:
  RankId rank_of(TaskRef who) const { return who.graph * schedule_.width(); }

  std::string describe(TaskRef who) const { return schedule_.describe(rank_of(who), who.task); }

  TaskRef awaited_by(TaskRef who) {
    if (states_[who.graph][who.task] == TaskState::kWaiting) return {who.graph, blocker(who)};
    const Task& task = schedule_.graphs[who.graph].tasks[who.task];
    const bool receives = task.kind == Task::Kind::kReceive;
    const auto would_help = [&](const Task& other) {
      if (!receives) {
        return other.kind == task.kind && other.communicator == task.communicator &&
               other.tag == task.tag;
      }
      return other.kind == Task::Kind::kSend && other.peer == rank_of(who) &&
             (task.tag == Task::kAnyTag || task.tag == other.tag);
    };
    const bool one_peer = receives && task.peer != Task::kAnyRank;
    const std::uint32_t first = one_peer ? task.peer / schedule_.width() : 0;
    for (std::uint32_t graph = first; graph < (one_peer ? first + 1 : states_.size()); ++graph) {
      for (TaskId other = 0; other < states_[graph].size(); ++other) {
        const bool waits = states_[graph][other] == TaskState::kWaiting;
        if (waits && would_help(schedule_.graphs[graph].tasks[other])) return {graph, other};
      }
    }
    throw schedule_.error(fmt::format(
        "{} is unmatched: no send{} is left for it; add one, or remove the receive", describe(who),
        task.tag == Task::kAnyTag ? "" : fmt::format(" with tag {}", task.tag)));
  }

  // A predecessor that holds it up.
  TaskId blocker(TaskRef who) {
    std::vector<TaskId>& blockers = blockers_[who.graph];
    if (blockers.empty()) {
      const TaskGraph& graph = schedule_.graphs[who.graph];
      blockers.resize(graph.tasks.size());
      for (const auto& [earlier, event, later] : graph.edges()) {
        const TaskState needed = event == TaskEvent::kEnd ? TaskState::kEnded : TaskState::kStarted;
        if (states_[who.graph][earlier] < needed) blockers[later] = earlier;
      }
    }
    return blockers[who.task];
  }

  const Schedule& schedule_;
  const TaskStates& states_;
  std::map<std::uint32_t, std::vector<TaskId>> blockers_;
};

}  // namespace

void refuse_if_stalled(const Schedule& schedule, const TaskStates& states) {
  for (std::uint32_t graph = 0; graph < states.size(); ++graph) {
    for (TaskId task = 0; task < states[graph].size(); ++task) {
      if (states[graph][task] != TaskState::kEnded)
        throw StallSearch(schedule, states).explain({graph, task});
    }
  }
}

}  // namespace fabricsim
