#pragma once

#include <algorithm>

#include "sim/units.hpp"

namespace fabricsim {

// The smoothed round trip of a connection and its mean deviation, with the gains of RFC 6298.
class RoundTripEstimate {
 public:
  explicit RoundTripEstimate(Time first = {}) : smoothed_(first), deviation_(first / 2) {}

  void add(Time sample) {
    deviation_ += (std::max(sample - smoothed_, smoothed_ - sample) - deviation_) / 4;
    smoothed_ += (sample - smoothed_) / 8;
  }

  // A packet that takes longer is probably lost. Steady samples leave no deviation, so there is
  // always a round trip to spare.
  Time patience() const { return smoothed_ + std::max(smoothed_, deviation_ * 4); }

 private:
  Time smoothed_;
  Time deviation_;
};

}  // namespace fabricsim
