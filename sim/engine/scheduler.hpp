#pragma once

#include <atomic>
#include <vector>

#include "sim/engine/shard.hpp"
#include "sim/engine/sharing_trial.hpp"
#include "sim/engine/team.hpp"

namespace fabricsim {

// Advances partitions a window at a time, and jumps over time in which none has work.
// The windows, and so the results, are the same for any number of threads.
template <class Event>
class Scheduler {
 public:
  // With `forces_sharing` every thread runs its part of a sample of windows, however light they
  // are. Each such window waits for all threads, so the sample thins as the run goes on.
  Scheduler(Time lookahead, int threads, bool forces_sharing = false)
      : lookahead_(std::min(lookahead, SortKey::kLongestWindow)),
        forces_sharing_(forces_sharing),
        team_(threads, [this](int shard) { run_shared_shard(shard); }) {
    for (int i = 0; i < threads; ++i) shards_.emplace_back(lookahead_, seats_, threads);
  }

  // Partitions are numbered from zero in the order in which they are added.
  void add(Partition<Event>& partition, std::uint32_t thread) {
    seats_.push_back(
        {thread, shards_[thread].add(partition, static_cast<PartitionId>(seats_.size()))});
  }

  // All work before this time is done.
  Time now() const { return window_.end; }

  // When the next window would begin; kNever if there is no more work.
  Time next_time() const { return next_time_; }

  // Runs one window, ending it early at `limit`, which is after next_time().
  void run_window(Time limit = kNever) {
    window_ = {next_time_, std::min(next_time_ + lookahead_, limit)};
    parity_ ^= 1;
    if (forces_sharing_ && until_forced_-- == 0) {
      until_forced_ = forced_windows_++;
      team_.run(false);
    } else if (shards_.size() == 1 || load_ < kLoadWorthSharing) {
      run_shards_alone();
    } else {
      watching_ = trial_.watches();
      const auto start = std::chrono::steady_clock::now();
      trial_.shares() ? team_.run() : run_shards_alone();
      trial_.note(std::chrono::steady_clock::now() - start,
                  SharingTrial::Duration(watching_ ? worked_.exchange(0) : 0));
    }
    next_time_ = kNever;
    load_ = 0;
    for (const Shard<Event>& shard : shards_) {
      next_time_ = std::min(next_time_, shard.next_time());
      load_ += shard.load();
    }
  }

 private:
  // Handing a lighter window to other threads costs more than it saves.
  static constexpr std::size_t kLoadWorthSharing = 256;

  void run_shared_shard(std::uint32_t index) {
    if (!watching_) return run_shard(index);
    const auto start = SharingTrial::processor_time();
    run_shard(index);
    worked_ += (SharingTrial::processor_time() - start).count();
  }

  void run_shards_alone() {
    for (std::size_t shard = 0; shard < shards_.size(); ++shard) run_shard(shard);
  }

  void run_shard(std::uint32_t index) {
    Shard<Event>& shard = shards_[index];
    for (const Shard<Event>& sender : shards_) {
      shard.collect(sender.outbox(parity_ ^ 1).bound_for(index));
    }
    shard.run(window_, parity_);
  }

  // Each cache line that passes between cores in every window adds to what a light one costs.
  Time lookahead_;
  bool forces_sharing_;
  std::vector<Seat> seats_;
  std::vector<Shard<Event>> shards_;
  alignas(64) Window window_;
  int parity_ = 0;
  bool watching_ = false;
  alignas(64) Time next_time_;
  std::size_t load_ = kLoadWorthSharing;
  std::int64_t forced_windows_ = 0;
  std::int64_t until_forced_ = 0;
  SharingTrial trial_;
  std::atomic<std::int64_t> worked_ = 0;  // in the window being watched, in nanoseconds
  Team team_;
};

}  // namespace fabricsim
