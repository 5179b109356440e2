// How a training step is split among ranks, in the terms of Megatron-LM and ZeRO.
#pragma once

#include <memory>
#include <vector>

#include "models/workloads/pipeline_schedule.hpp"
#include "models/workloads/transformers/expert_routing.hpp"
#include "models/workloads/transformers/rank_grid.hpp"

namespace fabricsim {

// The embedding, a layer or the head.
struct Module {
  enum class Kind : std::uint8_t { kEmbedding, kDenseLayer, kExpertLayer, kHead };

  Kind kind;
  std::uint32_t shift = 0;  // of the experts' loads

  auto operator<=>(const Module&) const = default;
};

struct TrainingPlan {
  enum class Recompute : std::uint8_t { kNothing, kAttention, kEverything };

  Transformer model;
  Roofline gpu;
  double compute_scale = 1;
  RankGrid grid;
  ExpertRouting routing;
  std::shared_ptr<const PipelineSchedule> schedule;
  PipelineShape pipeline;
  std::vector<int> chunk_layers;
  int sequence = 0;
  int micro_batch_size = 1;
  Recompute recompute = Recompute::kNothing;
  bool sequence_parallel = false;
  bool gathers_context = false;  // in place of passing keys and values round a ring
  bool overlap_tensor = false;

  int zero = 0;
  int zero_group = 1;
  bool overlap = true;
  bool overlap_gather = false;
  Bytes gradient_size = 4_B;
  std::optional<Bytes> bucket;

  // Of one micro-batch, in one tensor-parallel group.
  double tokens() const { return 1.0 * sequence * micro_batch_size / grid.context; }

  // The bytes that those take from layer to layer.
  double activations() const { return tokens() * model.hidden * model.value_size.real(); }

  // What one rank holds of them between blocks.
  double own_share() const { return sequence_parallel ? 1.0 / grid.tensor : 1; }

  std::vector<Module> modules_of(int chunk) const;
};

struct TrainingStep {
  Schedule schedule;
  Work computed;      // by the mean rank
  double memory = 0;  // the most bytes on one GPU
};

TrainingStep write_step(const TrainingPlan& plan, const Site& site);

}  // namespace fabricsim
