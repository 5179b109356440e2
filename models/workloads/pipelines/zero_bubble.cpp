// ZB-H1 of Qi et al. 2024. Stage s keeps the weight gradients of its last s backward passes for the
// end of the step, when it would otherwise wait for the stages before it.
#include <deque>

#include "models/workloads/pipelines/one_f_one_b.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class ZeroBubble final : public OneFOneB {
 public:
  std::vector<Pass> passes(const PipelineShape& shape, int stage) const override {
    std::vector<Pass> all;
    std::deque<Pass> put_off;
    for (const Pass& pass : OneFOneB::passes(shape, stage)) {
      all.push_back(pass);
      if (pass.kind == Pass::Kind::kForward) continue;
      all.back().kind = Pass::Kind::kInputGradients;
      put_off.push_back({Pass::Kind::kWeightGradients, pass.chunk, pass.micro_batch});
      if (std::ssize(put_off) <= stage) continue;
      all.push_back(put_off.front());
      put_off.pop_front();
    }
    all.insert(all.end(), put_off.begin(), put_off.end());
    return all;
  }
};

template std::unique_ptr<PipelineSchedule> create<PipelineSchedule, ZeroBubble>();

}  // namespace fabricsim
