#pragma once

#include <chrono>

namespace fabricsim {

// Whether to share windows among threads. On a busy machine they spend longer waiting for each
// other than they save, so now and then some shared windows are watched, to see how much processor
// time they get done in the time that they take. The choice has no bearing on any result.
class SharingTrial {
 public:
  using Duration = std::chrono::nanoseconds;

  bool watches() const { return until_trial_ <= Duration(); }

  bool shares() const { return worth_sharing_ || watches(); }

  // Notes a window that was run as those two said. `worked` is summed over the threads, and is
  // needed only while watching.
  void note(Duration took, Duration worked);

  // Of the calling thread.
  static Duration processor_time();

 private:
  bool worth_sharing_ = true;
  Duration until_trial_{};
  Duration took_{};
  Duration worked_{};
};

}  // namespace fabricsim
