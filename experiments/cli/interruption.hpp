// Ctrl-C and SIGTERM.
#pragma once

namespace fabricsim {

// From now on either signal ends the program with status 130.
void handle_signals();

// While one of these lives a signal is only noted, so that results can be saved. Another, two
// seconds or more later, still ends the program, and so do twenty seconds without one.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  bool requested() const;
};

}  // namespace fabricsim
