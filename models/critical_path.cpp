#include "models/critical_path.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace fabricsim {

// If the earlier path computed more, only the wait after it is exposed. That wait is put down to
// the communication that the later path had more of.
void CriticalPath::join(const CriticalPath& other) {
  const bool is_later = std::tie(end, computed) >= std::tie(other.end, other.computed);
  const CriticalPath later = is_later ? *this : other;
  if (is_later) *this = other;
  if (later.computed >= computed) {
    *this = later;
    return;
  }
  std::array<Time, kMostParts> excess;
  Time excess_left;
  for (std::size_t part = 0; part < kMostParts; ++part) {
    excess_left += excess[part] = std::max(Time(), later.exposed[part] - exposed[part]);
  }
  for (std::size_t part = 0; end < later.end; ++part) {
    const Time wait = later.end - end;
    const bool is_last = excess[part] == excess_left;
    communicate_until(end + (is_last ? wait : wait.scaled(excess[part] / excess_left)), part);
    excess_left -= excess[part];
  }
}

void JoinedPaths::add(const CriticalPath& path) {
  const auto by_end = [](const CriticalPath& p) { return std::tie(p.end, p.computed, p.exposed); };
  const auto by_computed = [](const CriticalPath& p) {
    return std::tie(p.computed, p.end, p.exposed);
  };
  if (by_end(path) > by_end(latest_)) latest_ = path;
  if (by_computed(path) > by_computed(most_computed_)) most_computed_ = path;
}

CriticalPath JoinedPaths::joined() const {
  CriticalPath path = latest_;
  if (most_computed_.computed > path.computed) path.join(most_computed_);
  return path;
}

void PathBoard::leave(RankId sender, RankId receiver, std::uint32_t tag, const CriticalPath& path) {
  const std::scoped_lock lock(inboxes_[receiver].mutex);
  inboxes_[receiver].paths.emplace(std::pair(sender, tag), path);
}

CriticalPath PathBoard::take(RankId sender, RankId receiver, std::uint32_t tag) {
  Inbox& inbox = inboxes_[receiver];
  const std::scoped_lock lock(inbox.mutex);
  return inbox.paths.extract(inbox.paths.lower_bound({sender, tag})).mapped();
}

void PathBoard::leave(const GroupOperation& operation, std::uint32_t call,
                      const CriticalPath& path) {
  Meeting& meeting = meetings_[operation.index];
  const std::scoped_lock lock(meeting.mutex);
  if (std::exchange(meeting.call, call) != call) {
    meeting.previous = std::exchange(meeting.arrivals, {}).joined();
  }
  meeting.arrivals.add(path);
}

CriticalPath PathBoard::take(const GroupOperation& operation, std::uint32_t call) {
  Meeting& meeting = meetings_[operation.index];
  const std::scoped_lock lock(meeting.mutex);
  return meeting.call == call ? meeting.arrivals.joined() : meeting.previous;
}

void PathBoard::leave_last(const CriticalPath& path) {
  const std::scoped_lock lock(last_mutex_);
  last_.add(path);
}

}  // namespace fabricsim
