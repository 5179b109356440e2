#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/containers/raw_array.hpp"

namespace fabricsim {

// A queue that allocates nothing until it is used, and then only to grow.
template <class T>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }

  std::uint32_t size() const { return size_; }

  T& operator[](std::uint32_t index) { return items_[(head_ + index) & (capacity_ - 1)]; }

  const T& operator[](std::uint32_t index) const {
    return items_[(head_ + index) & (capacity_ - 1)];
  }

  T& front() { return items_[head_]; }

  const T& front() const { return items_[head_]; }

  void prefetch(std::uint32_t index) const {
    __builtin_prefetch(items_.data() + ((head_ + index) & (capacity_ - 1)));
  }

  void push(const T& item) {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    (*this)[size_++] = item;
  }

  // An emptied ring starts over, so a short queue keeps to memory that is already in cache.
  void pop() { head_ = --size_ == 0 ? 0 : (head_ + 1) & (capacity_ - 1); }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t old_capacity = capacity_;
    capacity_ = std::max<std::uint32_t>(1, 2 * capacity_);
    items_.grow_to(capacity_);
    // What had wrapped round now follows on.
    std::copy_n(items_.data(), head_, items_.data() + old_capacity);
  }

  RawArray<T> items_;
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace fabricsim
