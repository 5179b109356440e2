#include "experiments/results/fingerprint.hpp"

#include <fmt/core.h>

#include "sim/random.hpp"

namespace fabricsim {
namespace {

class Fingerprint {
 public:
  template <class... Fields>
  void add(Fields... fields) {
    (add_one(fields), ...);
  }

  std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  template <class Field>
  void add_one(Field field) {
    if constexpr (requires { field.count(); }) {
      add_one(field.count());
    } else {
      hash_ = hash_with(hash_, static_cast<std::uint64_t>(field));
    }
  }

  std::uint64_t hash_ = 0;
};

}  // namespace

std::string fingerprint(const Outcome& outcome) {
  Fingerprint hash;
  hash.add(outcome.status, outcome.end);
  for (const JobRecord& job : outcome.jobs) hash.add(job.end);
  for (const FlowRecord& flow : outcome.flows) {
    hash.add(flow.job, flow.source, flow.destination, flow.messages, flow.size, flow.delivered,
             flow.start, flow.end, flow.packets, flow.retransmits, flow.timeouts, flow.cnps,
             flow.throttled, flow.timed_out, flow.lowest_rate);
  }
  for (const PortRecord& port : outcome.ports) {
    hash.add(port.wire_bytes, port.data_packets, port.ecn_marks, port.drops, port.pauses_sent,
             port.paused, port.peak_queue, port.lost_on_link, port.trims);
  }
  return hash.text();
}

}  // namespace fabricsim
