// The order in which a stage of a pipeline does its work. A schedule is one file in pipelines/, and
// one line in built_in.cpp there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/parameters/registry.hpp"

namespace fabricsim {

// The layers are cut into chunks, through which each micro-batch goes forward and then back.
struct PipelineShape {
  int stages = 1;
  int virtual_stages = 1;
  int micro_batches = 1;
  bool pairs = false;  // whether a forward and a backward pass are to hide each other's traffic

  int chunks() const { return stages * virtual_stages; }
};

struct Pass {
  // A backward pass works out the gradients of its input and of its weights, or leaves the second
  // for later.
  enum class Kind : std::uint8_t { kForward, kBackward, kInputGradients, kWeightGradients };

  Kind kind;
  int chunk;
  int micro_batch;
  bool with_next = false;  // a forward pass that may run together with the backward pass after it
};

class PipelineSchedule {
 public:
  struct Objection {
    std::string key;
    std::string problem;
  };

  virtual ~PipelineSchedule() = default;

  virtual std::vector<Pass> passes(const PipelineShape& shape, int stage) const = 0;

  virtual int stage_of(const PipelineShape& shape, int chunk, int /*micro_batch*/) const {
    return chunk % shape.stages;
  }

  virtual std::optional<Objection> objection(const PipelineShape& /*shape*/) const { return {}; }

  // The defaults that suit it.
  virtual int usual_micro_batches(int stages) const { return stages; }

  virtual bool usually_pairs() const { return false; }
};

Registry<PipelineSchedule> built_in_pipeline_schedules();

}  // namespace fabricsim
