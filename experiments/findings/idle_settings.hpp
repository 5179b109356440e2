#pragma once

#include <vector>

#include "experiments/findings/traffic_survey.hpp"
#include "models/finding.hpp"

namespace fabricsim {

// A finding for each key that was changed from its default, and that these jobs on this fabric do
// not use. They are not errors, as one file may be swept over models of which only some use it.
// `traffic` is null if it was not surveyed. Until the jobs are planned, `table` must leave them
// out.
std::vector<Finding> idle_settings(const Config& config, const Fabric& fabric,
                                   const TrafficSurvey* traffic, std::string_view table = "");

}  // namespace fabricsim
