#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/containers/raw_array.hpp"

namespace fabricsim {

using PartitionId = std::uint32_t;

// Where a partition runs.
struct Seat {
  std::uint32_t shard;
  std::uint32_t index;
};

// The events that one thread sends in one window. Those for each thread lie end to end in a buffer
// of their own, so sending is a sequential write that mostly stays in one core's cache, and a
// receiver is told only where each batch for it begins.
template <class Event>
class alignas(64) Outbox {
 public:
  struct Batch {
    std::uint32_t to;  // the seat's index
    std::uint32_t first;
  };

  struct alignas(64) Buffer {
    RawArray<Event> events;
    std::uint32_t size = 0;
    std::uint32_t capacity = 0;
    std::vector<Batch> batches;  // each ends where the next begins
  };

  Outbox(const std::vector<Seat>& seats, int shards) : seats_(&seats), buffers_(shards) {}

  // Room for one event, which the caller writes before the next post. Its time must be at least the
  // lookahead after the window's beginning.
  [[gnu::always_inline]] Event& post(PartitionId to) {
    if (to != open_to_) open_batch(to);
    if (cursor_ == limit_) [[unlikely]] {
      grow();
    }
    return *cursor_++;
  }

  // Returns how many events were posted.
  std::size_t close() {
    note_size();
    open_to_ = kNobody;
    open_ = nullptr;
    std::size_t posted = 0;
    for (const Buffer& buffer : buffers_) posted += buffer.size;
    return posted;
  }

  void clear() {
    for (Buffer& buffer : buffers_) {
      buffer.size = 0;
      buffer.batches.clear();
    }
  }

  const Buffer& bound_for(std::uint32_t shard) const { return buffers_[shard]; }

 private:
  static constexpr PartitionId kNobody = ~0U;

  void note_size() {
    if (open_ != nullptr) open_->size = static_cast<std::uint32_t>(cursor_ - open_->events.data());
  }

  void aim_cursor() {
    cursor_ = open_->events.data() + open_->size;
    limit_ = open_->events.data() + open_->capacity;
  }

  [[gnu::noinline]] void open_batch(PartitionId to) {
    note_size();
    const Seat seat = (*seats_)[to];
    open_to_ = to;
    open_ = &buffers_[seat.shard];
    open_->batches.push_back({seat.index, open_->size});
    aim_cursor();
  }

  [[gnu::noinline]] void grow() {
    note_size();
    open_->capacity = std::max<std::uint32_t>(256, 2 * open_->capacity);
    open_->events.grow_to(open_->capacity);
    aim_cursor();
  }

  Event* cursor_ = nullptr;
  Event* limit_ = nullptr;
  PartitionId open_to_ = kNobody;
  Buffer* open_ = nullptr;
  const std::vector<Seat>* seats_;
  std::vector<Buffer> buffers_;  // by shard
};

}  // namespace fabricsim
