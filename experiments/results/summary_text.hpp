#pragma once

#include <span>
#include <string>

#include "experiments/results/result.hpp"

namespace fabricsim {

// One screen: what does not fit is counted, and left to the JSON and the HDF5 file.
std::string summary_text(const Fabric& fabric, const Result& result);

// Each as a wrapped paragraph.
std::string findings_text(std::span<const Finding> findings);

}  // namespace fabricsim
