#pragma once

#include <cstdint>
#include <vector>

#include "sim/units.hpp"

namespace fabricsim {

// At most one time for each of a set of small ids, earliest first and then lowest id first.
class Agenda {
 public:
  Time next_time() const { return heap_.empty() ? kNever : heap_.front().time; }

  std::uint32_t next_id() const { return heap_.front().id; }

  // Replaces the id's time. kNever removes it.
  void set(std::uint32_t id, Time time) {
    const std::uint32_t place = id < places_.size() ? places_[id] : kAbsent;
    if (time != (place == kAbsent ? kNever : heap_[place].time)) move(id, time);
  }

  void clear();

 private:
  struct Entry {
    Time time;
    std::uint32_t id;

    bool operator<(const Entry& other) const {
      return time != other.time ? time < other.time : id < other.id;
    }
  };

  static constexpr std::uint32_t kAbsent = ~0U;

  void move(std::uint32_t id, Time time);
  void settle(std::size_t place, Entry entry);

  std::vector<Entry> heap_;
  std::vector<std::uint32_t> places_;  // in heap_, by id
};

}  // namespace fabricsim
