#pragma once

#include <functional>
#include <memory>

namespace fabricsim {

// The cores that this process may run on.
int usable_cores();

// Runs the same numbered tasks round after round, each on its own thread. A task whose thread is
// slow to start is taken by the caller, so a busy machine costs little.
class Team {
 public:
  Team(int size, std::function<void(int)> task);
  ~Team();

  // Returns when every task has run once, and rethrows what any threw. The caller is thread 0.
  // Without `takes_over` it waits for each thread, however slow.
  void run(bool takes_over = true);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fabricsim
