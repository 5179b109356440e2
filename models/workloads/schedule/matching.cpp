#include "models/workloads/schedule/matching.hpp"

#include <algorithm>
#include <map>

#include "models/workloads/schedule/replay.hpp"
#include "models/workloads/schedule/stall.hpp"

namespace fabricsim {
namespace {

// Messages and receives that wait for each other at one rank. As in MPI, the oldest that fits wins.
class Mailbox {
 public:
  struct Entry {
    RankId rank;
    TaskId task;
    std::int64_t tag;
  };

  explicit Mailbox(const TaskGraph& graph)
      : patterns_(std::ranges::any_of(graph.tasks, is_wildcard) ? 4 : 1) {}

  // The receive that takes it, if one waits.
  std::optional<Entry> deliver(const Entry& message) {
    auto oldest = receives_.end();
    for (int i = 0; i < patterns_; ++i) {
      const auto found = first_of(receives_, pattern(message, i));
      if (found == receives_.end()) continue;
      if (oldest == receives_.end() || found->first.second < oldest->first.second) oldest = found;
    }
    if (oldest != receives_.end()) return receives_.extract(oldest).mapped();
    for (int i = 0; i < patterns_; ++i) messages_.emplace(Key{pattern(message, i), age_}, message);
    ++age_;
    return std::nullopt;
  }

  // The message that it takes, if one has been sent.
  std::optional<Entry> post(RankId source, const Entry& receive) {
    const auto found = first_of(messages_, {source, receive.tag});
    if (found == messages_.end()) {
      receives_.emplace(Key{{source, receive.tag}, age_++}, receive);
      return std::nullopt;
    }
    const auto [key, message] = *found;
    for (int i = 0; i < patterns_; ++i) messages_.erase({pattern(message, i), key.second});
    return message;
  }

 private:
  using Pattern = std::pair<RankId, std::int64_t>;  // source and tag
  using Key = std::pair<Pattern, std::uint32_t>;    // and age
  using Entries = std::map<Key, Entry>;

  static bool is_wildcard(const Task& task) {
    return task.peer == Task::kAnyRank || task.tag == Task::kAnyTag;
  }

  // The four that fit a message, with the exact one first.
  static Pattern pattern(const Entry& message, int which) {
    return {which % 2 == 0 ? message.rank : Task::kAnyRank,
            which < 2 ? message.tag : Task::kAnyTag};
  }

  static Entries::iterator first_of(Entries& entries, const Pattern& pattern) {
    const auto found = entries.lower_bound({pattern, 0});
    return found != entries.end() && found->first.first == pattern ? found : entries.end();
  }

  int patterns_;
  std::uint32_t age_ = 0;
  Entries messages_;
  Entries receives_;
};

class Matcher final : public TaskObserver {
 public:
  explicit Matcher(Schedule& schedule) : schedule_(schedule), width_(schedule.width()) {
    for (const TaskGraph& graph : schedule.graphs) {
      mailboxes_.emplace_back(graph);
      states_.emplace_back(graph.tasks.size(), TaskState::kWaiting);
    }
  }

  const TaskStates& states() const { return states_; }

 private:
  void passed(RankId rank, TaskId id, TaskEvent event) override {
    const bool starts = event == TaskEvent::kStart;
    states_[rank / width_][id] = starts ? TaskState::kStarted : TaskState::kEnded;
    const Task& task = task_at({rank, id});
    if (!starts || task.partner != Task::kNone || task.tag == Task::kUnreceived) return;
    const Mailbox::Entry own{rank, id, task.tag};
    if (task.kind == Task::Kind::kSend) {
      if (const auto receive = mailboxes_[task.peer / width_].deliver(own)) pair(own, *receive);
    } else if (task.kind == Task::Kind::kReceive) {
      if (const auto message = mailboxes_[rank / width_].post(task.peer, own)) pair(*message, own);
    }
  }

  Task& task_at(const Mailbox::Entry& entry) {
    return schedule_.graphs[entry.rank / width_].tasks[entry.task];
  }

  void pair(const Mailbox::Entry& sender, const Mailbox::Entry& receiver) {
    Task& send = task_at(sender);
    Task& receive = task_at(receiver);
    if (receive.peer == Task::kAnyRank) {
      schedule_.note("receives from any rank, bound to senders in the α-β model's order");
    }
    if (receive.size != send.size) schedule_.note("receives whose size gave way to their send's");
    receive.peer = sender.rank;
    receive.partner = sender.task;
    send.partner = receiver.task;
  }

  Schedule& schedule_;
  std::uint32_t width_;
  std::vector<Mailbox> mailboxes_;  // by graph
  TaskStates states_;
};

}  // namespace

void match_messages(const SchedulePlan& plan, Schedule& schedule) {
  Matcher matcher(schedule);
  observe_replay(plan, matcher);
  refuse_if_stalled(schedule, matcher.states());
  for (TaskGraph& graph : schedule.graphs) {
    for (Task& task : graph.tasks) {
      if (task.kind != Task::Kind::kSend || task.partner != Task::kNone) continue;
      if (task.tag != Task::kUnreceived)
        schedule.note("sends that nothing receives, sent all the same");
      task.tag = Task::kUnreceived;
      task.buffered = false;
    }
  }
}

}  // namespace fabricsim
