#pragma once

#include <cstdint>
#include <vector>

#include "models/workloads/schedule/schedule.hpp"

namespace fabricsim {

struct TaskRef {
  std::uint32_t graph;
  TaskId task;

  auto operator<=>(const TaskRef&) const = default;
};

enum class TaskState : std::uint8_t { kWaiting, kStarted, kEnded };

using TaskStates = std::vector<std::vector<TaskState>>;  // by graph

// If a task has not ended, throws an InputError that says what it waits for.
void refuse_if_stalled(const Schedule& schedule, const TaskStates& states);

}  // namespace fabricsim
