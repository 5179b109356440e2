// What AICB's two forms of workload share: ranks run rows in order, on groups of evenly spaced
// ranks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "models/workloads/traces/trace_format.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {

// What a row's communication is for, in the order of the schedule's parts.
enum AicbPart : std::uint8_t { kTensorPart, kDataPart, kPipelinePart, kExpertPart };

// Groups of `size` ranks that lie `stride` apart.
struct RankStride {
  std::int64_t stride;
  std::int64_t size;
  bool of_experts = false;  // a communicator of its own, even where the ranks are the replicas

  auto operator<=>(const RankStride&) const = default;
};

class AicbTrace {
 public:
  // `declared` is the file's own number of ranks, if it has one.
  AicbTrace(const std::string& path, std::optional<std::int64_t> declared, RanksOffered offered);

  // After `earlier`, if there is one.
  TaskId add(Task op, std::optional<TaskId> earlier);

  // None if it would move nothing.
  std::optional<TaskId> add_collective(Task op, RankStride group, std::optional<TaskId> earlier);

  Schedule trace;
  RankId rank = 0;  // that operations are added to

 private:
  std::map<std::pair<RankStride, RankId>, std::uint32_t> communicators_;  // with its first rank
};

Schedule read_aicb_text(TextFile& file, RanksOffered offered);
Schedule read_aicb_csv(TextFile& file, RanksOffered offered);

}  // namespace fabricsim
