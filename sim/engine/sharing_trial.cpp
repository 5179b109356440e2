#include "sim/engine/sharing_trial.hpp"

#include <ctime>

namespace fabricsim {
namespace {

// A trial spans several of the system's time slices.
constexpr std::chrono::milliseconds kTrial{40};
constexpr std::chrono::milliseconds kBetweenTrials{400};
// The same work takes about this much more processor time when it is shared.
constexpr double kCostOfSharing = 1.15;

}  // namespace

void SharingTrial::note(Duration took, Duration worked) {
  if (!watches()) {
    until_trial_ -= took;
    return;
  }
  took_ += took;
  worked_ += worked;
  if (took_ < kTrial) return;
  worth_sharing_ = worked_ > took_ * kCostOfSharing;
  until_trial_ = kBetweenTrials;
  took_ = worked_ = {};
}

SharingTrial::Duration SharingTrial::processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace fabricsim
