#pragma once

#include <string>

#include "models/records.hpp"

namespace fabricsim {

// A hash of every completion time and counter. Series, logs and the thread count are left out.
std::string fingerprint(const Outcome& outcome);

}  // namespace fabricsim
