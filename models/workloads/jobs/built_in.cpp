#include "models/workloads/job.hpp"
#include "models/workloads/pipeline_schedule.hpp"
#include "models/workloads/traces/trace_format.hpp"
#include "models/workloads/tuner.hpp"

namespace fabricsim {

constexpr Registration<Job> kJobs[] = {
    {"collective", "One collective operation", create<Job, class CollectiveJob>},
    {"training", "A training step of a transformer", create<Job, class Training>},
    {"inference", "Requests to replicas of a model", create<Job, class Inference>},
    {"checkpoint", "A model's state, written to storage hosts", create<Job, class Checkpoint>},
    {"stencil", "A halo exchange and a global reduction", create<Job, class Stencil>},
    {"fft", "The transposes of a 3D FFT", create<Job, class Fft>},
    {"background", "Random flows at a given load", create<Job, class Background>},
    {"incast", "Many senders to one receiver", create<Job, class Incast>},
    {"permutation", "Each rank sends to one other", create<Job, class Permutation>},
    {"flows", "A list of flows from a file", create<Job, class FlowFile>},
    {"trace", "A workload from AICB, Chakra, GOAL or MSCCL", create<Job, class TraceJob>},
};

Registry<Job> built_in_jobs() { return registry_of(kJobs); }

WorkloadModels built_in_workload_models() {
  return {built_in_algorithms(), built_in_tuners(), built_in_trace_formats(),
          built_in_pipeline_schedules()};
}

}  // namespace fabricsim
