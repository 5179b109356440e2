// How a training step is split among ranks, in the terms of Megatron-LM and ZeRO.
#pragma once

#include <vector>

#include "models/workloads/schedule/schedule.hpp"
#include "models/workloads/transformers/transformer.hpp"

namespace fabricsim {

// Rank (stage * data + replica) * tensor + shard. Consecutive replicas share out the experts.
struct TrainingPlan {
  Transformer model;
  Gpu gpu;
  int tensor = 1;
  int data = 1;
  int pipeline = 1;
  int expert = 1;  // divides `data`
  bool sequence_parallel = false;
  int zero = 0;
  int sequence = 0;
  int micro_batch_size = 1;
  int micro_batches = 1;
  bool recompute = false;
  bool overlap = true;
  Bytes gradient_size = 2_B;
  Bytes bucket;
  std::vector<double> expert_loads;  // of each rank of an expert group; their mean is 1

  // In bytes, on average.
  double weights_per_rank() const {
    const double of_experts = model.layers * model.experts * model.mlp_parameters();
    const double held = zero == 3 ? model.parameters() / data
                                  : model.parameters() - of_experts + of_experts / expert;
    return held * model.value_size.real() / tensor / pipeline;
  }

  // In one micro-batch.
  double tokens() const { return static_cast<double>(sequence) * micro_batch_size; }

  // The bytes that one micro-batch takes from layer to layer.
  double activations() const { return tokens() * model.hidden * model.value_size.real(); }
};

// One step in the 1F1B schedule (Narayanan et al. 2021).
Schedule training_schedule(const TrainingPlan& plan, Time launch_latency);

}  // namespace fabricsim
