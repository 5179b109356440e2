#include "experiments/results/counters.hpp"

#include <algorithm>

namespace fabricsim {

std::optional<Counters> total_counters(const Outcome& outcome) {
  if (outcome.pricing) return std::nullopt;
  Counters counters;
  for (const PortRecord& port : outcome.ports) {
    counters.packet_hops += port.data_packets;
    counters.pfc_pauses += port.pauses_sent;
    counters.ecn_marks += port.ecn_marks;
    counters.drops += port.drops;
    counters.trims += port.trims;
    counters.peak_queue = std::max(counters.peak_queue, port.peak_queue);
  }
  for (const FlowRecord& flow : outcome.flows) {
    counters.cnps += flow.cnps;
    counters.retransmits += flow.retransmits;
    counters.timeouts += flow.timeouts;
  }
  return counters;
}

}  // namespace fabricsim
