#pragma once

#include <span>
#include <string>
#include <vector>

#include "experiments/results/json.hpp"
#include "experiments/results/result.hpp"

namespace fabricsim {

// What `run --json` prints. `output` is null if empty. Nothing in it depends on the machine.
std::string summary_json(const Fabric& fabric, const Result& result, const std::string& output);

// "findings" and "deadlock_cycle", as they stand in the summary.
Json findings_json(const Fabric& fabric, std::span<const Finding> findings,
                   std::span<const PortId> cycle);

// By Severity.
std::vector<std::string> severity_names();

}  // namespace fabricsim
