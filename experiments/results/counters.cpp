#include "experiments/results/counters.hpp"

#include <algorithm>

namespace fabricsim {
namespace {

template <std::int64_t Counters::* kCounter>
std::int64_t count_of(const Counters& counters) {
  return counters.*kCounter;
}

constexpr CounterField kCounterFields[] = {
    {"packet_hops", "1", "Data packets times the links they crossed",
     count_of<&Counters::packet_hops>},
    {"pfc_pauses", "1", "PFC pauses, without refreshes", count_of<&Counters::pfc_pauses>},
    {"ecn_marks", "1", "Packets marked", count_of<&Counters::ecn_marks>},
    {"cnps", "1", "CNPs that reached their senders", count_of<&Counters::cnps>},
    {"drops", "1", "Packets dropped", count_of<&Counters::drops>},
    {"trims", "1", "Packets cut to their headers", count_of<&Counters::trims>},
    {"retransmits", "1", "Packets sent again", count_of<&Counters::retransmits>},
    {"timeouts", "1", "Times that a retransmit timer fired", count_of<&Counters::timeouts>},
    {"peak_queue_bytes", "B", "The deepest queue of any port",
     [](const Counters& counters) { return counters.peak_queue.count(); }},
};

}  // namespace

Counters total_counters(const Outcome& outcome) {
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

std::span<const CounterField> counter_fields() { return kCounterFields; }

}  // namespace fabricsim
