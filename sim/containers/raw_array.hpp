#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <tuple>
#include <type_traits>

namespace fabricsim {

// Room for plain values. Unlike a vector it touches no memory until a value is written, and a
// large one grows without being copied.
template <class T>
class RawArray {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t));

 public:
  T* data() const { return items_.get(); }

  T& operator[](std::size_t index) const { return data()[index]; }

  // Keeps the values that it has.
  void grow_to(std::size_t size) {
    void* const grown = std::realloc(items_.get(), size * sizeof(T));
    if (grown == nullptr) throw std::bad_alloc();
    std::ignore = items_.release();
    items_.reset(static_cast<T*>(grown));
  }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };

  std::unique_ptr<T, Free> items_;
};

}  // namespace fabricsim
