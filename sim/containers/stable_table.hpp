#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "sim/errors.hpp"

namespace fabricsim {

// Numbered objects that never move, so that one thread may add while others look up.
// The numbers depend on the timing of threads, and must never bear on a result.
template <class T>
class StableTable {
 public:
  // `what` names the objects, for when there are too many.
  explicit StableTable(const char* what) : what_(what) {}

  ~StableTable() {
    for (std::uint32_t id = 0; id < size_; ++id) std::destroy_at(&(*this)[id]);
    for (std::uint32_t id = 0; id < size_; id += kBlockSize) {
      std::allocator<T>().deallocate(blocks_[id / kBlockSize], kBlockSize);
    }
  }

  // Returns the first of `count` consecutive numbers.
  std::uint32_t add(std::uint32_t count) {
    const std::scoped_lock lock(mutex_);
    if (size_ + count > kLimit) {
      throw InputError("a run can hold at most " + std::to_string(kLimit) + " " + what_);
    }
    const std::uint32_t first = size_;
    for (; size_ < first + count; ++size_) {
      if (size_ % kBlockSize == 0)
        blocks_[size_ / kBlockSize] = std::allocator<T>().allocate(kBlockSize);
      std::construct_at(&(*this)[size_]);
    }
    return first;
  }

  T& operator[](std::uint32_t id) const { return blocks_[id / kBlockSize][id % kBlockSize]; }

 private:
  static constexpr std::uint32_t kBlockSize = 1024;
  static constexpr std::uint32_t kLimit = 1 << 26;

  std::unique_ptr<T*[]> blocks_ = std::make_unique_for_overwrite<T*[]>(kLimit / kBlockSize);
  const char* what_;
  alignas(64) std::mutex mutex_;
  std::uint32_t size_ = 0;
};

}  // namespace fabricsim
