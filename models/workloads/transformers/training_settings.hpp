// The keys of a training job, and the plan that follows from them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/workloads/transformers/training_plan.hpp"

namespace fabricsim {

class TrainingSettings {
 public:
  void declare(const Parameters& parameters, const Registry<PipelineSchedule>& schedules);

  std::optional<std::uint32_t> ranks_needed() const;

  // Throws a SettingError.
  TrainingPlan& resolve(std::uint32_t ranks, const GpuModel& gpu, RandomStream& random);

  // The degrees that were given are there once it is declared.
  const TrainingPlan& plan() const { return plan_; }

 private:
  void declare_grid(const Parameters& parameters);
  void declare_pipeline(const Parameters& parameters, const Registry<PipelineSchedule>& schedules);
  void declare_batch(const Parameters& parameters);
  void declare_sharding(const Parameters& parameters);
  double ranks_with(int replicas) const;
  void resolve_grid(std::uint32_t ranks);
  void resolve_pipeline();
  void deal_layers();
  void resolve_sharding();
  void require(bool holds, std::string_view setting, const std::string& problem) const;

  std::string prefix_;
  TransformerSettings model_;
  std::optional<int> data_;
  std::optional<int> expert_tensor_;
  std::optional<bool> sequence_parallel_;
  std::optional<bool> overlap_experts_;
  std::optional<int> sequence_;
  std::optional<int> micro_batches_;
  std::optional<int> global_batch_;
  std::optional<std::vector<int>> stage_layers_;
  std::optional<int> zero_group_;
  TrainingPlan plan_;
};

}  // namespace fabricsim
