// DeepSeek-V3's schedule. Half the micro-batches enter at each end, so a stage holds two chunks: a
// near one, early in the model, and a far one.
#include <algorithm>
#include <array>
#include <deque>

#include <fmt/core.h>

#include "models/workloads/pipeline_schedule.hpp"
#include "sim/model.hpp"

namespace fabricsim {
namespace {

enum Side : std::uint8_t { kNear, kFar };

// Numbers the passes of one stage.
class TwoWayPasses {
 public:
  TwoWayPasses(const PipelineShape& shape, int stage) : pairs_(shape.pairs) {
    const int mirror = shape.stages - 1 - stage;
    const int half = shape.micro_batches / 2;
    chunks_ = {std::min(stage, mirror), std::max(stage, mirror)};
    forwards_ = backwards_ = stage < mirror ? std::array{0, half} : std::array{half, 0};
  }

  void forward(Side side) {
    all.push_back({Pass::Kind::kForward, chunks_[side], forwards_[side]++});
  }

  void backward(Side side, bool puts_off = false) {
    const int batch = backwards_[side]++;
    all.push_back(
        {puts_off ? Pass::Kind::kInputGradients : Pass::Kind::kBackward, chunks_[side], batch});
    if (puts_off) put_off_.push_back({Pass::Kind::kWeightGradients, chunks_[side], batch});
  }

  void both(Side ahead, bool together = true) {
    forward(ahead);
    all.back().with_next = together && pairs_;
    backward(ahead == kNear ? kFar : kNear);
  }

  void weights() {
    all.push_back(put_off_.front());
    put_off_.pop_front();
  }

  std::vector<Pass> all;

 private:
  bool pairs_;
  std::array<int, 2> chunks_{};
  std::array<int, 2> forwards_{};
  std::array<int, 2> backwards_{};
  std::deque<Pass> put_off_;
};

}  // namespace

class DualPipe final : public PipelineSchedule {
 public:
  std::vector<Pass> passes(const PipelineShape& shape, int stage) const override {
    const int outside = std::min(stage, shape.stages - 1 - stage);  // stages up to the nearer end
    const int inside = shape.stages / 2 - 1 - outside;              // and up to the middle
    TwoWayPasses run(shape, stage);
    for (int i = 0; i < 2 * inside; ++i) run.forward(kNear);
    for (int i = 0; i <= outside; ++i) {
      run.forward(kNear);
      run.forward(kFar);
    }
    for (int i = 0; i < inside; ++i) {
      run.backward(kFar, true);
      run.weights();
      run.forward(kFar);
    }
    for (int i = 0; i <= shape.micro_batches / 2 - shape.stages + outside; ++i) {
      run.both(kNear, i > 0 || inside > 0);
      run.both(kFar);
    }
    for (int i = 0; i < inside; ++i) {
      run.backward(kFar);
      run.both(kFar);
    }
    for (int i = 0; i < 2 * (outside + 1); ++i)
      run.backward(i % 2 == 0 ? kFar : kNear, i > outside);
    for (int i = 0; i < inside; ++i) {
      run.weights();
      run.backward(kNear, true);
    }
    for (int i = 0; i <= outside; ++i) run.weights();
    return run.all;
  }

  int stage_of(const PipelineShape& shape, int chunk, int micro_batch) const override {
    return micro_batch < shape.micro_batches / 2 ? chunk : shape.stages - 1 - chunk;
  }

  std::optional<Objection> objection(const PipelineShape& shape) const override {
    if (shape.stages % 2 != 0) return {{"pipeline_parallel", "must be even for dualpipe"}};
    if (shape.virtual_stages > 1) return {{"virtual_stages", "must be 1 for dualpipe"}};
    if (shape.micro_batches % 2 == 0 && shape.micro_batches >= 2 * shape.stages) return {};
    return {{"micro_batches",
             fmt::format("dualpipe needs an even number of micro-batches, and at least {}, not {}",
                         2 * shape.stages, shape.micro_batches)}};
  }

  int usual_micro_batches(int stages) const override { return 2 * stages; }

  bool usually_pairs() const override { return true; }
};

template std::unique_ptr<PipelineSchedule> create<PipelineSchedule, DualPipe>();

}  // namespace fabricsim
