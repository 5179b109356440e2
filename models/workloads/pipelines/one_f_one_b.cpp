#include "models/workloads/pipelines/one_f_one_b.hpp"

#include <algorithm>

#include "sim/model.hpp"

namespace fabricsim {

// Micro-batches go through a stage's chunks in rounds, each with at least one for every stage.
std::vector<Pass> OneFOneB::passes(const PipelineShape& shape, int stage) const {
  const auto [stages, own_chunks, micro_batches, pairs] = shape;
  const int rounds = std::max(micro_batches / stages, 1);
  std::vector<Pass> forward;
  std::vector<Pass> backward;
  for (int round = 0, first = 0; round < rounds; ++round) {
    const int end = first + (micro_batches + rounds - 1 - round) / rounds;
    for (int own = 0; own < own_chunks; ++own) {
      for (int batch = first; batch < end; ++batch) {
        forward.push_back({Pass::Kind::kForward, own * stages + stage, batch});
        backward.push_back({Pass::Kind::kBackward, (own_chunks - 1 - own) * stages + stage, batch});
      }
    }
    first = end;
  }

  // A pair needs both its inputs at once, and they must be of different micro-batches.
  const int later_stages = stages - 1 - stage;
  const int largest_round = (micro_batches + rounds - 1) / rounds;
  const int lead = own_chunks == 1 && !pairs
                       ? later_stages
                       : 2 * later_stages + (own_chunks - 1) * largest_round + (pairs ? 1 : 0);
  const int count = static_cast<int>(forward.size());
  const int warm_up = std::min(lead, count);
  std::vector<Pass> all;
  for (int turn = 0; turn < count + warm_up; ++turn) {
    if (turn < count) all.emplace_back(forward[turn]).with_next = pairs && turn >= warm_up;
    if (turn >= warm_up) all.push_back(backward[turn - warm_up]);
  }
  return all;
}

template std::unique_ptr<PipelineSchedule> create<PipelineSchedule, OneFOneB>();

}  // namespace fabricsim
