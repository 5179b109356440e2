#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/random.hpp"

namespace fabricsim {

// A hash table in one array, for lookups made once a message: std::unordered_map's nodes cost three
// cache misses for this one's one. Adding a key moves the values.
template <class Value>
class FlatMap {
 public:
  // Adds the key if it is new. Any key but ~0 will do.
  Value& operator[](std::uint64_t key) {
    if (4 * size_ >= 3 * slots_.size()) grow();
    Slot& slot = slot_for(key);
    size_ += std::exchange(slot.key, key) == kFree ? 1 : 0;
    return slot.value;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != kFree) visit(slot.key, slot.value);
    }
  }

 private:
  static constexpr std::uint64_t kFree = ~std::uint64_t{0};

  struct Slot {
    std::uint64_t key = kFree;
    Value value{};
  };

  Slot& slot_for(std::uint64_t key) {
    std::size_t place = pick_below(scramble(key), static_cast<std::uint32_t>(slots_.size()));
    while (slots_[place].key != key && slots_[place].key != kFree) {
      if (++place == slots_.size()) place = 0;
    }
    return slots_[place];
  }

  // By half, since a large run has a table for each of many ranks.
  void grow() {
    for (Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 3 / 2 + 4))) {
      if (slot.key != kFree) slot_for(slot.key) = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace fabricsim
