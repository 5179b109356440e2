#include "models/workloads/tuner.hpp"

#include <fmt/core.h>

#include "sim/errors.hpp"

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
    const bool has_protocol = !protocols_for(*algorithm, call).empty();
    if (algorithm->lacks().empty() && has_protocol) {
      candidates.push_back({model.name, std::move(algorithm)});
    } else if (call.algorithm == model.name) {
      throw InputError(fmt::format("the algorithm {} needs {}; choose another, or auto", model.name,
                                   has_protocol ? algorithm->lacks() : "the simple protocol"));
    }
  }
  return candidates;
}

std::vector<const NcclProtocol*> protocols_for(const Algorithm& algorithm,
                                               const CollectiveCall& call) {
  std::vector<const NcclProtocol*> protocols;
  for (const NcclProtocol& protocol : kNcclProtocols) {
    if ((call.protocol == "auto" || call.protocol == protocol.name) && algorithm.speaks(protocol)) {
      protocols.push_back(&protocol);
    }
  }
  return protocols;
}

}  // namespace fabricsim
