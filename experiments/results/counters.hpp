// The totals of what ports and flows counted. The summary and sweeps give each by its name here.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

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

Counters total_counters(const Outcome& outcome);

struct CounterField {
  std::string_view name;
  std::string_view unit;
  std::string_view description;
  std::int64_t (*of)(const Counters&);
};

std::span<const CounterField> counter_fields();

}  // namespace fabricsim
