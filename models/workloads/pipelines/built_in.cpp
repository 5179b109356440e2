#include "models/workloads/pipeline_schedule.hpp"

namespace fabricsim {

constexpr Registration<PipelineSchedule> kPipelineSchedules[] = {
    {"1f1b", "One forward, one backward; interleaved if there are virtual stages",
     create<PipelineSchedule, class OneFOneB>},
    {"zero_bubble", "1F1B with weight gradients put off to fill the bubble",
     create<PipelineSchedule, class ZeroBubble>},
    {"dualpipe", "Micro-batches enter at both ends", create<PipelineSchedule, class DualPipe>},
};

Registry<PipelineSchedule> built_in_pipeline_schedules() { return registry_of(kPipelineSchedules); }

}  // namespace fabricsim
