// The totals of what ports and flows counted.
#pragma once

#include <cstdint>
#include <optional>

#include "models/records.hpp"

namespace fabricsim {

struct Counters {
  std::int64_t packet_hops = 0;
  std::int64_t pfc_pauses = 0;
  std::int64_t ecn_marks = 0;
  std::int64_t cnps = 0;
  std::int64_t drops = 0;
  std::int64_t trims = 0;
  std::int64_t retransmits = 0;
  std::int64_t timeouts = 0;
  Bytes peak_queue;
};

// None from the flow engine.
std::optional<Counters> total_counters(const Outcome& outcome);

}  // namespace fabricsim
