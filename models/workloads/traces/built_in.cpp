#include "models/workloads/traces/trace_format.hpp"

namespace fabricsim {

constexpr Registration<TraceFormat> kTraceFormats[] = {
    {"aicb", "An AICB or SimAI workload, as text or CSV", create<TraceFormat, class AicbFormat>},
    {"chakra", "Chakra execution traces, one a rank", create<TraceFormat, class ChakraFormat>},
    {"goal", "A GOAL schedule, as text", create<TraceFormat, class GoalFormat>},
    {"msccl", "An MSCCL algorithm in XML", create<TraceFormat, class MscclFormat>},
};

Registry<TraceFormat> built_in_trace_formats() { return registry_of(kTraceFormats); }

}  // namespace fabricsim
