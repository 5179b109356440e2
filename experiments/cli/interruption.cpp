#include "experiments/cli/interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include <unistd.h>

#include "experiments/cli/command.hpp"

namespace fabricsim {
namespace {

// A signal handler can reach nothing but statics.
std::atomic<int> listeners = 0;
std::atomic<std::time_t> first_signal = 0;

// `timeout` and job schedulers deliver one request twice, to the process and to its group.
constexpr std::time_t kEchoSeconds = 2;

// To save the results, and within the 30 s that Slurm and Kubernetes wait before they kill.
constexpr unsigned kGraceSeconds = 20;

void on_signal(int /*signal*/) {
  const std::time_t now = std::time(nullptr);
  if (first_signal == 0) {
    first_signal = now;
    std::signal(SIGALRM, on_signal);  // not sooner, as a program around this one may use alarms
    alarm(kGraceSeconds);
  }
  if (listeners == 0 || now - first_signal > kEchoSeconds) {
    std::_Exit(static_cast<int>(Exit::kInterrupted));
  }
}

}  // namespace

void handle_signals() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
}

Interruption::Interruption() { ++listeners; }

// After a request the program is on its way out, and an echo must not cut its summary short.
Interruption::~Interruption() {
  if (!requested()) --listeners;
}

bool Interruption::requested() const { return first_signal != 0; }

}  // namespace fabricsim
