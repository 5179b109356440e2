#include "models/workloads/tuner.hpp"

namespace fabricsim {

std::vector<Candidate> candidates_for(const Group& group, const CollectiveCall& call,
                                      const Registry<Algorithm>& algorithms) {
  std::vector<Candidate> candidates;
  for (const auto& model : algorithms) {
    std::unique_ptr<Algorithm> algorithm = model.create();
    const bool allowed = call.algorithm == model.name || call.algorithm == "best" ||
                         (call.algorithm == "auto" && algorithm->run_by_nccl());
    if (!allowed || !algorithm->supports(call.operation)) continue;
    algorithm->bind(group, call);
    candidates.push_back({model.name, std::move(algorithm)});
  }
  return candidates;
}

}  // namespace fabricsim
