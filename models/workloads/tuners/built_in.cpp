#include "models/workloads/tuner.hpp"

namespace fabricsim {

constexpr Registration<Tuner> kTuners[] = {
    {"nccl", "What NCCL would choose, by its own model", create<Tuner, class NcclTuner>},
    {"fastest", "The plan with the least α-β time on this fabric", create<Tuner, class Fastest>},
};

Registry<Tuner> built_in_tuners() { return registry_of(kTuners); }

}  // namespace fabricsim
