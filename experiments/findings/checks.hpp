#pragma once

#include <vector>

#include "experiments/findings/traffic_survey.hpp"
#include "models/finding.hpp"

namespace fabricsim {

// All that is worth knowing before a run. Throws each SettingError that simulating would.
std::vector<Finding> check_setup(const Setup& setup, const TrafficSurvey& traffic);

}  // namespace fabricsim
