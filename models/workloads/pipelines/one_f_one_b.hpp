#pragma once

#include "models/workloads/pipeline_schedule.hpp"

namespace fabricsim {

// Narayanan et al. 2021: forward passes to fill the pipeline, and then one of each in turn.
class OneFOneB : public PipelineSchedule {
 public:
  std::vector<Pass> passes(const PipelineShape& shape, int stage) const override;
};

}  // namespace fabricsim
