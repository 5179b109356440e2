// Keeps the copies of one stage's weights alike: reduces their gradients, and gathers what ZeRO has
// sharded. Its operations take turns on one stream, beside the computation.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "models/workloads/transformers/stage_calls.hpp"

namespace fabricsim {

class GradientSync {
 public:
  GradientSync(const TrainingPlan& plan, StageCalls& calls, TaskChain& chain, int stage,
               std::span<const Pass> passes);

  void start_step();

  // Whether it has anything to do between this pass's modules. If so, call the next two for each,
  // by its place in the chunk.
  bool attends(const Pass& pass) const;
  void before(const Pass& pass, int module);
  void after(const Pass& pass, int module);

  void end_pass(const Pass& pass);

  // The optimizer steps between these.
  void finish_gradients();
  void finish_step();

  // Those that one rank's optimizer updates.
  double own_parameters() const { return parameters(plan_.zero >= 1); }

  // Of one rank's weights, gradients and optimizer.
  double state_bytes() const;

 private:
  // Those that all replicas hold, and then those of routed experts.
  using ByHolders = std::array<double, 2>;

  struct Bucket {
    bool of_experts;
    double parameters;
    int last_module;  // in the backward pass, and so the first in the model
    std::optional<TaskId> gathered;
  };

  struct Chunk {
    std::vector<ByHolders> modules;
    std::vector<Bucket> buckets;  // in the order in which they fill
    int reductions_left = 0;      // passes that give it gradients
    bool has_run = false;
  };

  void add_chunk(int index);
  std::array<std::vector<double>, 2> tensors_of(Module module) const;
  Among sharers(bool of_experts) const;
  double parameters(bool sharded) const;

  bool gathers_ahead() const {
    return plan_.overlap_gather && (plan_.zero == 1 || plan_.zero == 2);
  }

  bool reduces(const Pass& pass) const;
  void reduce(const Bucket& bucket, bool is_last);
  void gather(bool of_experts, double parameters);
  void launch(Among among, Operation operation, double bytes);
  void await(std::optional<TaskId> task);

  const TrainingPlan& plan_;
  StageCalls& calls_;
  TaskChain& chain_;
  int stage_;
  std::map<int, Chunk> chunks_;
  std::optional<TaskId> launched_;  // the latest
  std::optional<TaskId> awaited_;
  std::array<std::optional<TaskId>, 2> prefetched_;  // for a backward and a forward pass
};

}  // namespace fabricsim
