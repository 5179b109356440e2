#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fabricsim {

// By nearest rank. It reorders the samples.
template <class T>
T percentile(std::vector<T>& samples, int percent, T if_none) {
  if (samples.empty()) return if_none;
  const auto at = samples.begin() + (percent * std::ssize(samples) - 1) / 100;
  std::ranges::nth_element(samples, at);
  return *at;
}

inline double percentile(std::vector<double>& samples, int percent) {
  return percentile<double>(samples, percent, NAN);
}

}  // namespace fabricsim
