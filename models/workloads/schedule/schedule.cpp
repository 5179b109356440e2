#include "models/workloads/schedule/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include <fmt/core.h>

#include "models/workloads/collective.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

std::string work_of(const Task& task, RankId place) {
  const std::string peer =
      task.peer == Task::kAnyRank ? "any rank" : fmt::format("rank {}", task.peer + place);
  switch (task.kind) {
    case Task::Kind::kSend:
      return fmt::format("send of {} to {}", readable(task.size), peer);
    case Task::Kind::kReceive:
      return fmt::format("receive of {} from {}", readable(task.size), peer);
    case Task::Kind::kCollective:
      return fmt::format("{} of {}", name_of(task.operation), readable(task.size));
    default:
      return task.duration > Time() ? "computation" : "step";
  }
}

}  // namespace

TaskId TaskGraph::add(Task task) {
  tasks.push_back(std::move(task));
  return static_cast<TaskId>(tasks.size() - 1);
}

void TaskGraph::require(TaskId later, TaskId earlier, TaskEvent event) {
  edges_.push_back({earlier, event, later});
}

std::pair<TaskId, TaskId> TaskGraph::loop(TaskId first, std::int64_t laps) {
  const auto end = static_cast<TaskId>(tasks.size());
  std::vector<bool> waits(end - first);
  std::vector<bool> is_awaited(end - first);
  for (auto edge = edges_.rbegin(); edge != edges_.rend() && edge->later >= first; ++edge) {
    const Task& later = tasks[edge->later];
    waits[edge->later - first] = true;
    const bool needs_all = later.quorum == 0 && tasks[edge->earlier].kind != Task::Kind::kMultishot;
    if (edge->event == TaskEvent::kEnd && needs_all) is_awaited[edge->earlier - first] = true;
  }
  const TaskId head = add({});
  const TaskId tail = add({.kind = Task::Kind::kLoopEnd, .partner = head, .laps = laps});
  if (first == end) require(tail, head);
  for (TaskId task = first; task < end; ++task) {
    if (!waits[task - first]) require(task, head);
    // A multishot's edges are all spoken for.
    if (!is_awaited[task - first] && tasks[task].kind != Task::Kind::kMultishot)
      require(tail, task);
    tasks[task].runs *= laps;
  }
  return {head, tail};
}

void TaskGraph::index() {
  std::ranges::stable_sort(edges_, {},
                           [](const Edge& edge) { return slot_of(edge.earlier, edge.event); });
  first_edge_.assign(2 * tasks.size() + 1, 0);
  predecessors_.assign(tasks.size(), 0);
  for (const Edge& edge : edges_) {
    ++first_edge_[slot_of(edge.earlier, edge.event) + 1];
    ++predecessors_[edge.later];
  }
  std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());
  roots_.clear();
  for (TaskId task = 0; task < tasks.size(); ++task) {
    if (predecessors_[task] == 0) roots_.push_back(task);
  }
}

std::vector<TaskId> TaskGraph::order() const {
  std::vector<std::uint32_t> unmet = predecessors_;
  std::priority_queue<TaskId, std::vector<TaskId>, std::greater<>> ready(roots_.begin(),
                                                                         roots_.end());
  std::vector<TaskId> order;
  while (!ready.empty()) {
    const TaskId task = order.emplace_back(ready.top());
    ready.pop();
    for (const TaskEvent event : {TaskEvent::kStart, TaskEvent::kEnd}) {
      for (const Edge& edge : after(task, event)) {
        if (--unmet[edge.later] == 0) ready.push(edge.later);
      }
    }
  }
  return order;
}

Communicator Communicator::strided(RankId first, std::uint32_t count, std::uint32_t stride,
                                   std::uint32_t size) {
  Communicator communicator{fmt::format("the groups of {}", size),
                            std::vector<std::vector<RankId>>(count / size)};
  for (RankId rank = 0; rank < count; ++rank) {
    communicator.groups[rank / (stride * size) * stride + rank % stride].push_back(first + rank);
  }
  return communicator;
}

TaskId Schedule::add(std::uint32_t graph, Task task) {
  if (++task_count > kMostTasks) {
    throw error(fmt::format("there are more than {} operations, which is the limit; shorten it",
                            kMostTasks));
  }
  if (task.size < 0_B || task.size > kLargestTask) {
    throw error(fmt::format("{} of rank {} must have a size from 0 to {}", task.name, graph,
                            exact_text(kLargestTask)));
  }
  return graphs[graph].add(std::move(task));
}

void Schedule::note(std::string_view what, std::int64_t count) {
  if (count == 0) return;
  const auto known =
      std::ranges::find_if(repairs, [&](const auto& repair) { return repair.first == what; });
  (known != repairs.end() ? *known : repairs.emplace_back(what, 0)).second += count;
}

std::vector<std::string> Schedule::notes() const {
  std::vector<std::string> notes;
  notes.reserve(repairs.size());
  for (const auto& [what, count] : repairs) {
    notes.push_back(fmt::format("{}: {}: {}.", file_name(path), what, count));
  }
  return notes;
}

std::string Schedule::describe(RankId rank, TaskId task) const {
  const Task& described = of(rank).tasks[task];
  return fmt::format("rank {}'s {} ({})", rank, work_of(described, rank % width()),
                     described.name.empty() ? described.label : described.name);
}

InputError Schedule::error(std::string_view cause) const {
  return InputError(path.empty() ? std::string(cause) : fmt::format("{}: {}", path, cause));
}

TaskId TaskChain::beside(Task task) {
  const TaskId id = schedule_.add(graph_, std::move(task));
  for (const TaskId before : last_) graph().require(id, before);
  return id;
}

void TaskChain::compute(std::string_view label, Time duration, bool uneven,
                        std::uint32_t load_shift) {
  if (duration > Time())
    then({.uneven = uneven, .load_shift = load_shift, .duration = duration, .label = label});
}

void TaskChain::loop(std::int64_t laps, const std::function<void()>& write) {
  if (laps == 1) return write();
  const std::vector<TaskId> before = std::exchange(last_, {});
  const auto first = static_cast<TaskId>(graph().tasks.size());
  write();
  const auto [head, tail] = graph().loop(first, laps);
  for (const TaskId task : before) graph().require(head, task);
  follow(tail);
}

Task Schedule::call(std::uint8_t part, ScheduledCall call) {
  const std::string_view what = call.own ? call.own_name : name_of(call.collective.operation);
  const std::string text =
      parts.empty() ? std::string(what) : fmt::format("{} {}", parts[part], what);
  Task task{.kind = Task::Kind::kCollective,
            .operation = call.collective.operation,
            .part = part,
            .communicator = call.communicator,
            .call = static_cast<std::uint32_t>(calls.size()),
            .size = call.collective.size,
            .label = label(text)};
  calls.push_back(std::move(call));
  return task;
}

}  // namespace fabricsim
