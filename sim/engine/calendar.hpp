#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "sim/units.hpp"

namespace fabricsim {

// Things that fall due within the next thousand windows or so, in a ring of buckets. Adding one
// costs the same however many there are, which a heap cannot offer. An item has a `time`.
template <class Item>
class Calendar {
 public:
  explicit Calendar(Time window_length)
      : shift_(std::bit_width(static_cast<std::uint64_t>(window_length.count())) - 1),
        buckets_(kBuckets) {}

  bool reaches(Time time) const { return number(time) < first_ + kBuckets; }

  void push(const Item& item) {
    bucket(number(item.time)).push_back(item);
    ++size_;
  }

  // Takes out, in no order, all that is due before `end`. Nothing earlier can be added afterwards.
  template <class Take>
  void take_before(Time end, Take take) {
    for (const std::int64_t last = number(end); size_ > 0; ++first_) {
      size_ -= std::erase_if(bucket(first_), [&](const Item& item) {
        if (item.time < end) take(item);
        return item.time < end;
      });
      if (first_ == last) break;
      if (bucket(first_).capacity() > kRoomKept)
        bucket(first_)
            .shrink_to_fit();  // or every bucket would keep the room that the fullest needed
    }
    first_ = number(end);
  }

  // Drops on the way any item that is no longer wanted.
  template <class Unwanted>
  Time next_time(Unwanted unwanted) {
    for (std::int64_t next = first_; size_ > 0; ++next) {
      size_ -= std::erase_if(bucket(next), unwanted);
      if (!bucket(next).empty()) return std::ranges::min(bucket(next), {}, &Item::time).time;
    }
    return kNever;
  }

 private:
  static constexpr std::int64_t kBuckets = 1024;
  static constexpr std::size_t kRoomKept = 256;

  std::int64_t number(Time time) const { return time.count() >> shift_; }

  std::vector<Item>& bucket(std::int64_t number) { return buckets_[number & (kBuckets - 1)]; }

  int shift_;
  std::int64_t first_ = 0;
  std::size_t size_ = 0;
  std::vector<std::vector<Item>> buckets_;
};

}  // namespace fabricsim
