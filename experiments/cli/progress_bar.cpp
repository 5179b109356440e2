#include "experiments/cli/progress_bar.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

#include "experiments/run/engine_choice.hpp"

namespace fabricsim {
namespace {

constexpr std::size_t kBarWidth = 24;
constexpr std::string_view kEraseLine = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << kEraseLine;
}

ProgressBar::Clock::duration ProgressBar::period() const {
  return std::chrono::milliseconds(on_terminal_ ? 200 : 30'000);
}

void ProgressBar::show(double done, std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - last_shown_ < period()) return;
  last_shown_ = now;

  done = std::clamp(done, 0.0, 1.0);
  std::string line = fmt::format("{:3.0f}%  {}", std::floor(100 * done), detail);
  if (done > 0) {
    const double elapsed = std::chrono::duration<double>(now - start_).count();
    line += fmt::format(", {} left", rough_duration(elapsed * (1 - done) / done));
  }
  if (on_terminal_) {
    const std::string filled(static_cast<std::size_t>(done * kBarWidth), '#');
    std::cerr << fmt::format("{}[{:.<{}}] {}", kEraseLine, filled, kBarWidth, line);
    drawn_ = true;
  } else {
    std::cerr << line + '\n';
  }
}

}  // namespace fabricsim
