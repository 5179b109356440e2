#include "sim/engine/agenda.hpp"

#include <utility>

namespace fabricsim {

void Agenda::clear() {
  for (const Entry& entry : heap_) places_[entry.id] = kAbsent;
  heap_.clear();
}

void Agenda::move(std::uint32_t id, Time time) {
  if (id >= places_.size()) places_.resize(id + 1, kAbsent);
  if (time == kNever) {
    const std::uint32_t place = std::exchange(places_[id], kAbsent);
    const Entry last = heap_.back();
    heap_.pop_back();
    if (place < heap_.size()) settle(place, last);
  } else if (places_[id] == kAbsent) {
    heap_.emplace_back();
    settle(heap_.size() - 1, {time, id});
  } else {
    settle(places_[id], {time, id});
  }
}

void Agenda::settle(std::size_t place, Entry entry) {
  const auto fill_from = [&](std::size_t other) {
    heap_[place] = heap_[other];
    places_[heap_[place].id] = static_cast<std::uint32_t>(place);
    place = other;
  };
  while (place > 0 && entry < heap_[(place - 1) / 2]) fill_from((place - 1) / 2);
  for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1] < heap_[child]) ++child;
    if (entry < heap_[child]) break;
    fill_from(child);
  }
  heap_[place] = entry;
  places_[entry.id] = static_cast<std::uint32_t>(place);
}

}  // namespace fabricsim
