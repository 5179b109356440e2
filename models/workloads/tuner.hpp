// A tuner is one file in tuners/, and one line in built_in.cpp there.
#pragma once

#include <memory>
#include <vector>

#include "models/workloads/algorithm.hpp"

namespace fabricsim {

class Tuner {
 public:
  virtual ~Tuner() = default;

  // Within what the call allows. It is asked once for all the groups of one shape, and never
  // learns of a job's own α and β.
  virtual CollectivePlan choose(const Group& group, const CollectiveCall& call,
                                const Registry<Algorithm>& algorithms) const = 0;
};

struct Candidate {
  std::string_view name;
  std::unique_ptr<Algorithm> algorithm;  // bound to the group and the call
};

// The algorithms that the call allows and that can do it on this group.
std::vector<Candidate> candidates_for(const Group& group, const CollectiveCall& call,
                                      const Registry<Algorithm>& algorithms);

// The protocols that the call allows and that the algorithm has.
std::vector<const NcclProtocol*> protocols_for(const Algorithm& algorithm,
                                               const CollectiveCall& call);

Registry<Tuner> built_in_tuners();

}  // namespace fabricsim
