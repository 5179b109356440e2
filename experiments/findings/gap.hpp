// Why a job is slower than its α-β time; docs/findings.md gives the method.
#pragma once

#include <cstdint>
#include <vector>

#include "experiments/config/setup.hpp"
#include "experiments/results/result.hpp"

namespace fabricsim {

// The causes, by what their removal would save, and notes of congestion that cost the job little or
// nothing.
std::vector<Finding> explain_gap(const Setup& setup, const Result& result, std::uint32_t job);

}  // namespace fabricsim
