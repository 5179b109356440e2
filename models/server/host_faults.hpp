#pragma once

#include "sim/units.hpp"

namespace fabricsim {

// A time in which a host takes data from each port of its NIC no faster than `rate`.
struct SlowSpell {
  Time start;
  Time end;
  Rate rate;
};

// A time in which a host's ranks send each message `delay` late.
struct StraggleSpell {
  Time start;
  Time end;
  Time delay;
};

}  // namespace fabricsim
