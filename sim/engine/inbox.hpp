#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sim/engine/key_sorter.hpp"

namespace fabricsim {

struct Window {
  Time begin;
  Time end;  // not included

  Time last() const { return end - 1_ps; }
};

// The events that reach one partition in one window, in no particular order until they are sorted.
// Events of one time and group need different ties, or their order would depend on the threads.
template <class Event>
class Inbox {
 public:
  static Event& event(const SortKey& key) { return *static_cast<Event*>(key.event); }

  Window window() const { return window_; }

  std::span<SortKey> keys() const { return keys_; }

  template <class Tie>
  void sort_by_time(Tie tie) {
    bool sorted = true;
    std::uint64_t previous = 0;
    for (SortKey& key : keys_) {
      key.bits = SortKey::pack(0, event(key).time - window_.begin, tie(event(key)));
      sorted &= previous <= key.bits;
      previous = key.bits;
    }
    if (!sorted) keys_ = sorter_.sort(keys_, 1, window_.end - window_.begin);
  }

  template <class GroupOf, class Tie>
  void sort_by_group(std::uint32_t groups, GroupOf group_of, Tie tie) {
    const Time begin = window_.begin;
    for (SortKey& key : keys_) {
      key.bits = SortKey::pack(group_of(event(key)), event(key).time - begin, tie(event(key)));
    }
    keys_ = sorter_.sort(keys_, groups, window_.end - begin);
  }

  template <class Predicate>
  void discard_if(Predicate unwanted) {
    const auto end = std::remove_if(keys_.begin(), keys_.end(),
                                    [&](const SortKey& key) { return unwanted(event(key)); });
    keys_ = {keys_.begin(), end};
  }

  // For the scheduler. Only the keys' events are set.
  void fill(Window window, std::span<SortKey> keys) {
    window_ = window;
    keys_ = keys;
  }

 private:
  Window window_;
  std::span<SortKey> keys_;
  KeySorter sorter_;
};

}  // namespace fabricsim
