#include "sim/engine/team.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include <sched.h>

namespace fabricsim {
namespace {

constexpr std::chrono::microseconds kBeforeTakingOver{10};
constexpr std::chrono::microseconds kBeforeYielding{50};
constexpr std::chrono::microseconds kBeforeSleeping{2000};

// Rounds follow each other within microseconds, and waking a sleeper takes longer than that.
template <class Condition>
bool spin_until(Condition condition, std::chrono::microseconds patience) {
  if (condition()) return true;
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  while (!condition()) {
    const auto waited = Clock::now() - start;
    if (waited > patience) return false;
    if (waited > kBeforeYielding) std::this_thread::yield();
  }
  return true;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

struct Team::State {
  struct alignas(64) Slot {
    std::atomic<std::uint32_t> claimed_round = 0;
    std::exception_ptr error;
  };

  std::function<void(int)> task;
  std::vector<Slot> slots;
  alignas(64) std::atomic<std::uint32_t> round = 0;
  std::atomic<bool> stopping = false;
  alignas(64) std::atomic<int> unfinished = 0;
  std::atomic<bool> failed = false;
  alignas(64) std::vector<std::jthread> threads;

  void run_if_unclaimed(std::size_t index, std::uint32_t current) {
    std::uint32_t previous = current - 1;
    if (!slots[index].claimed_round.compare_exchange_strong(previous, current)) return;
    try {
      task(static_cast<int>(index));
    } catch (...) {
      slots[index].error = std::current_exception();
      failed = true;
    }
    if (--unfinished == 0) unfinished.notify_one();
  }

  void serve(int own) {
    for (std::uint32_t seen = 0;;) {
      if (!spin_until([&] { return round != seen; }, kBeforeSleeping)) round.wait(seen);
      seen = round;
      if (stopping) return;
      run_if_unclaimed(own, seen);
    }
  }

  void start_round() {
    ++round;
    round.notify_all();
  }
};

Team::Team(int size, std::function<void(int)> task) : state_(std::make_unique<State>()) {
  state_->task = std::move(task);
  state_->slots = std::vector<State::Slot>(size);
  for (int own = 1; own < size; ++own) {
    state_->threads.emplace_back([state = state_.get(), own] { state->serve(own); });
  }
}

Team::~Team() {
  state_->stopping = true;
  state_->start_round();
}

void Team::run(bool takes_over) {
  State& state = *state_;
  state.unfinished = static_cast<int>(state.slots.size());
  state.start_round();
  const auto finished = [&] { return state.unfinished == 0; };
  state.run_if_unclaimed(0, state.round);
  // Looking at another thread's slot costs that thread a cache miss, so give it a moment first.
  if (takes_over && !spin_until(finished, kBeforeTakingOver)) {
    for (std::size_t index = 1; index < state.slots.size(); ++index)
      state.run_if_unclaimed(index, state.round);
  }
  if (!spin_until(finished, kBeforeSleeping)) {
    for (int left = state.unfinished; left != 0; left = state.unfinished) {
      state.unfinished.wait(left);
    }
  }
  if (!state.failed.load()) return;
  state.failed = false;
  for (State::Slot& slot : state.slots) {
    if (slot.error) std::rethrow_exception(std::exchange(slot.error, nullptr));
  }
}

}  // namespace fabricsim
