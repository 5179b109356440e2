#pragma once

#include <string>

#include "sim/parameters/settings.hpp"

namespace fabricsim {

// Every declared parameter that has a value, as an experiment file that runs from any folder.
std::string resolved_config(const Settings& settings);

}  // namespace fabricsim
