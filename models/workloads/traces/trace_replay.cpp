#include "models/workloads/traces/trace_replay.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "models/workloads/traces/trace_cursor.hpp"
#include "models/workloads/traces/trace_stall.hpp"

namespace fabricsim {
namespace {

// Messages and receives that wait for each other at one rank. As in MPI, the oldest that fits wins.
class Mailbox {
 public:
  struct Entry {
    OpRef who;
    std::int64_t tag;
    Time time;  // of a message's arrival, or a receive's start
  };

  explicit Mailbox(const RankTrace& trace)
      : patterns_(std::ranges::any_of(trace.ops, is_wildcard) ? 4 : 1) {}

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

  void list_unreceived(std::vector<OpRef>& sends) const {
    for (const auto& [key, message] : messages_) {
      if (key.first == pattern(message, 0)) sends.push_back(message.who);
    }
  }

 private:
  using Pattern = std::pair<RankId, std::int64_t>;  // source and tag
  using Key = std::pair<Pattern, std::uint32_t>;    // and age
  using Entries = std::map<Key, Entry>;

  static bool is_wildcard(const TraceOp& op) {
    return op.peer == TraceOp::kAnyRank || op.tag == TraceOp::kAnyTag;
  }

  // The four that fit a message, with the exact one first.
  static Pattern pattern(const Entry& message, int which) {
    return {which % 2 == 0 ? message.who.rank : TraceOp::kAnyRank,
            which < 2 ? message.tag : TraceOp::kAnyTag};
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

class TraceReplay {
 public:
  TraceReplay(const Trace& trace, TraceTiming& timing) : trace_(trace), timing_(timing) {
    for (const RankTrace& rank : trace.by_rank) {
      cursors_.emplace_back(rank);
      mailboxes_.emplace_back(rank);
      states_.emplace_back(rank.ops.size(), OpState::kWaiting);
    }
  }

  Replayed run() {
    for (RankId rank = 0; rank < cursors_.size(); ++rank) begin_ready(rank);
    while (!events_.empty()) {
      const auto [time, order, who, event] = events_.top();
      events_.pop();
      states_[who.rank][who.op] = event == OpEvent::kEnd ? OpState::kEnded : OpState::kStarted;
      result_.end = std::max(result_.end, time);
      cursors_[who.rank].pass(who.op, event, time);
      begin_ready(who.rank);
    }
    refuse_if_stalled(trace_, states_);
    for (const Mailbox& mailbox : mailboxes_) mailbox.list_unreceived(result_.unreceived);
    return std::move(result_);
  }

 private:
  using Event = std::tuple<Time, std::uint32_t, OpRef, OpEvent>;

  void schedule(Time time, OpRef who, OpEvent event) {
    check_fits_clock(in_seconds(time));
    events_.emplace(time, scheduled_++, who, event);
  }

  void begin_ready(RankId rank) {
    while (const auto ready = cursors_[rank].take()) {
      const OpRef who{rank, ready->op};
      const TraceOp& op = trace_.by_rank[rank].ops[ready->op];
      const Time start = timing_.computations_take_turns()
                             ? cursors_[rank].take_turn(op, ready->since)
                             : ready->since;
      schedule(start, who, OpEvent::kStart);
      if (op.kind == TraceOp::Kind::kSend) {
        send(who, op, start);
      } else if (op.kind == TraceOp::Kind::kReceive) {
        const Mailbox::Entry receive{who, op.tag, start};
        if (const auto message = mailboxes_[rank].post(op.peer, receive)) pair(*message, receive);
      } else if (op.kind == TraceOp::Kind::kCollective) {
        join(who, op, start);
      } else {
        schedule(start + op.duration, who, OpEvent::kEnd);
      }
    }
  }

  void send(OpRef who, const TraceOp& op, Time start) {
    const auto [arrival, acknowledged] = op.peer == who.rank ? TraceTiming::Delivery{start, start}
                                                             : timing_.deliver(who.rank, op, start);
    schedule(op.buffered ? start : acknowledged, who, OpEvent::kEnd);
    if (op.tag == TraceOp::kUnreceived) return;
    const Mailbox::Entry message{who, op.tag, arrival};
    if (const auto receive = mailboxes_[op.peer].deliver(message)) pair(message, *receive);
  }

  void pair(const Mailbox::Entry& message, const Mailbox::Entry& receive) {
    result_.pairs.push_back({message.who, receive.who});
    schedule(std::max(message.time, receive.time), receive.who, OpEvent::kEnd);
  }

  void join(OpRef who, const TraceOp& op, Time start) {
    std::vector<std::pair<Time, OpRef>>& joined = joined_[op.tag];
    joined.emplace_back(start, who);
    const std::size_t members = trace_.communicators[op.communicator].groups.front().size();
    if (!trace_.is_uniform() && joined.size() < members) return;
    const auto [first, last] = std::ranges::minmax(joined);
    for (const auto& [own, member] : joined) {
      schedule(timing_.collective_end(op, {own, first.first, last.first}), member, OpEvent::kEnd);
    }
    joined_.erase(op.tag);
  }

  const Trace& trace_;
  TraceTiming& timing_;
  std::vector<TraceCursor> cursors_;
  std::vector<Mailbox> mailboxes_;
  OpStates states_;
  std::unordered_map<std::int64_t, std::vector<std::pair<Time, OpRef>>> joined_;  // by tag
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint32_t scheduled_ = 0;
  Replayed result_;
};

}  // namespace

Replayed replay(const Trace& trace, TraceTiming& timing) {
  return TraceReplay(trace, timing).run();
}

}  // namespace fabricsim
