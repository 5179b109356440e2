// What a job does: for each class of ranks, a graph of tasks that wait for each other. Generators
// and importers write one, and SchedulePlan makes it ready to run.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/workloads/algorithm.hpp"

namespace fabricsim {

class PlannedExchange;

using TaskId = std::uint32_t;  // among the tasks of one graph

inline constexpr std::int64_t kMostTasks = 1 << 24;  // over all graphs
inline constexpr Bytes kLargestTask = 16'384_GiB;
inline constexpr Time kLongestTask = 1'000'000_s;

struct Task {
  // A multishot passes the k-th end of a predecessor on to its k-th successor alone.
  enum class Kind : std::uint8_t { kCompute, kSend, kReceive, kCollective, kMultishot, kLoopEnd };

  static constexpr std::uint32_t kNoStream = ~0U;
  static constexpr TaskId kNone = ~0U;
  static constexpr RankId kAnyRank = ~0U;
  static constexpr std::int64_t kAnyTag = -1;
  static constexpr std::int64_t kUnreceived = -2;  // the tag of a send that no receive takes

  Kind kind = Kind::kCompute;
  Operation operation = Operation::kAllReduce;
  bool buffered = false;             // such a send ends as it leaves, and any other on its ACK
  bool uneven = false;               // whether a rank's load scales the duration
  std::uint8_t part = 0;             // what communication is for; see Schedule::parts
  std::uint32_t load_shift = 0;      // it has the load of the rank so far on
  std::uint32_t stream = kNoStream;  // the tasks of one stream take turns, as they become ready
  // That of the class's first rank, with the others' as far on as they are. Or a collective's root.
  RankId peer = 0;
  std::uint32_t channel = 0;       // of a send
  std::uint32_t communicator = 0;  // of a collective
  std::uint32_t call = 0;          // of a collective; see Schedule::calls
  std::uint32_t quorum = 0;        // predecessors that it waits for, if not all
  TaskId partner = kNone;          // a message's task at its other end, or a loop's first task
  std::int64_t tag = 0;            // a receive takes the oldest message with its peer and tag
  std::int64_t laps = 1;           // of the loop that it ends
  std::int64_t runs = 1;           // in all, by the loops around it
  Bytes size;                      // of a collective, as nccl-tests counts it
  Time duration;                   // of a computation, or of a send's launch
  std::string_view label;          // in the timeline, which leaves out a task without one
  std::string name;                // by which the user finds it in a file: "l3 on line 7"
};

enum class TaskEvent : std::uint8_t { kStart, kEnd };

// The tasks of one class of ranks. Call `index` after the last change, and then the const members.
class TaskGraph {
 public:
  struct Edge {
    TaskId earlier;
    TaskEvent event;
    TaskId later;
  };

  TaskId add(Task task);
  void require(TaskId later, TaskId earlier, TaskEvent event = TaskEvent::kEnd);

  // Makes the tasks from `first` on, which so far wait only for each other, run `laps` times over.
  // Returns the loop's own first and last task.
  std::pair<TaskId, TaskId> loop(TaskId first, std::int64_t laps);

  void index();

  std::span<const Edge> edges() const { return edges_; }

  // In the order in which they were required.
  std::span<const Edge> after(TaskId task, TaskEvent event) const {
    const std::size_t slot = slot_of(task, event);
    return {edges_.data() + first_edge_[slot], edges_.data() + first_edge_[slot + 1]};
  }

  std::uint32_t predecessors(TaskId task) const { return predecessors_[task]; }

  std::span<const TaskId> roots() const { return roots_; }

  // Each after its predecessors, and otherwise as added. What a cycle holds up is left out.
  std::vector<TaskId> order() const;

  std::vector<Task> tasks;

 private:
  static std::size_t slot_of(TaskId task, TaskEvent event) {
    return 2 * std::size_t{task} + (event == TaskEvent::kEnd ? 1 : 0);
  }

  std::vector<Edge> edges_;
  std::vector<std::uint32_t> first_edge_;  // of each event of each task
  std::vector<std::uint32_t> predecessors_;
  std::vector<TaskId> roots_;
};

// Disjoint groups of ranks. A collective runs on the group that holds its rank, and all members
// must make their calls in one order.
struct Communicator {
  std::string name;
  std::vector<std::vector<RankId>> groups;

  // Parts `count` ranks, from `first` on, into groups of `size` whose members are `stride` apart.
  static Communicator strided(RankId first, std::uint32_t count, std::uint32_t stride,
                              std::uint32_t size);
};

// What is asked of every group of a communicator, by any number of tasks.
struct ScheduledCall {
  std::uint32_t communicator;
  CollectiveCall collective;
  // In place of that, a pattern of the job's own. Groups of one shape share what it returns.
  std::function<std::shared_ptr<const PlannedExchange>(const Group&)> own;
  std::string_view own_name;
};

struct Schedule {
  std::string path;    // of the file that it came from
  std::string detail;  // for the job's description: " at 1 MiB"
  std::uint32_t ranks = 0;
  std::vector<TaskGraph> graphs;  // each for a class of `width()` consecutive ranks
  std::vector<Communicator> communicators;
  std::vector<ScheduledCall> calls;
  std::vector<std::string> parts;  // what its communication can be for, if it says: "tensor"
  std::vector<double> loads{1};    // of the ranks, repeating; their mean is 1

  std::uint32_t width() const { return ranks / graphs.size(); }

  const TaskGraph& of(RankId rank) const { return graphs[rank / width()]; }

  // Refuses a task past the limits.
  TaskId add(std::uint32_t graph, Task task);

  std::uint32_t add(Communicator communicator) {
    communicators.push_back(std::move(communicator));
    return communicators.size() - 1;
  }

  // The task for a new entry of its calls.
  Task call(std::uint8_t part, ScheduledCall call);

  // A label that lasts as long as the schedule.
  std::string_view label(std::string text) { return *labels->insert(std::move(text)).first; }

  // Counts a repair: note("empty collectives, ignored").
  void note(std::string_view what, std::int64_t count = 1);
  std::vector<std::string> notes() const;

  // "rank 3's send of 4 KiB to rank 5 (l2 on line 9)"
  std::string describe(RankId rank, TaskId task) const;

  // "path: cause"
  InputError error(std::string_view cause) const;

  std::int64_t task_count = 0;
  std::vector<std::pair<std::string, std::int64_t>> repairs;
  std::shared_ptr<std::set<std::string>> labels = std::make_shared<std::set<std::string>>();
};

// Writes the tasks of a class of ranks that do one thing after another.
class TaskChain {
 public:
  explicit TaskChain(Schedule& schedule) : schedule_(schedule), graph_(schedule.graphs.size()) {
    schedule.graphs.emplace_back();
  }

  // The rank waits for it.
  TaskId then(Task task) { return follow(beside(std::move(task))); }

  // The rank only starts it.
  TaskId beside(Task task);

  // What comes next waits for this task, which waits for all that came before.
  TaskId follow(TaskId task) { return (last_ = {task}).front(); }

  // What comes next waits for this task too.
  void include(TaskId task) { last_.push_back(task); }

  void compute(std::string_view label, Time duration, bool uneven = false,
               std::uint32_t load_shift = 0);

  // Holds the rank until a task that was started beside the chain has ended.
  void await(TaskId task, std::string_view label) { graph().require(then({.label = label}), task); }

  // Runs what `write` adds, all of it in the chain, `laps` times.
  void loop(std::int64_t laps, const std::function<void()>& write);

 private:
  TaskGraph& graph() { return schedule_.graphs[graph_]; }

  Schedule& schedule_;
  std::uint32_t graph_;
  std::vector<TaskId> last_;
};

}  // namespace fabricsim
