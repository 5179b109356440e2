#pragma once

#include <span>
#include <string>

#include "experiments/compare/comparison.hpp"
#include "experiments/results/table.hpp"

namespace fabricsim {

// Laid out as nccl-tests prints it, with everything but the rows behind a #.
std::string comparison_text(const Comparison& comparison);

Table comparison_table(const Comparison& comparison);

// The rows have the table's columns. Those after the first comparison are its `other_operations`.
std::string comparison_json(std::span<const Comparison> comparisons);

}  // namespace fabricsim
