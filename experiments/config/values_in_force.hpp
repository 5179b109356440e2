#pragma once

#include "models/worked_out.hpp"

namespace fabricsim {

class Setup;

// The defaults that follow from the fabric: thresholds, buffers, timers, steps and host rates.
// Those that change no time are left out, or a rerun would warn of them.
WorkedOut values_in_force(const Setup& setup, bool uses_network);

}  // namespace fabricsim
