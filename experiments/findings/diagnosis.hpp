#pragma once

#include <vector>

#include "models/finding.hpp"

namespace fabricsim {

class Setup;
struct Result;

// `findings`, from before the run, with why it did not finish, the operators' alarms and why each
// job is slower than its α-β time; most severe first.
std::vector<Finding> diagnose(const Setup& setup, const Result& result,
                              std::vector<Finding> findings);

}  // namespace fabricsim
