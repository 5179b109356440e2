// What one rank does in a pass through one module, as Megatron-LM splits it.
#pragma once

#include <vector>

#include "models/workloads/transformers/stage_calls.hpp"

namespace fabricsim {

// A collective and a computation, side by side. Either may be missing.
struct Phase {
  const Task* collective = nullptr;
  Work work;
  bool uneven = false;  // the work goes with the rank's load of tokens

  bool routes_tokens() const { return collective != nullptr && collective->part == kExpertPart; }
};

std::vector<Phase> phases_of(const TrainingPlan& plan, StageCalls& calls, int stage, Module module,
                             Pass::Kind kind);

// The bytes that a forward pass leaves for the backward pass.
double kept_activations(const TrainingPlan& plan, Module module, bool recomputed);

}  // namespace fabricsim
