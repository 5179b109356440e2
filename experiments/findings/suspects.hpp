// What may have slowed a job, with the evidence for each. gap.cpp puts a cost on them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/findings/job_load.hpp"

namespace fabricsim {

struct Suspect {
  std::string kind;
  std::string message;
  Time load;             // that it adds to the busiest link
  Time waiting;          // that its counters show, whether or not the job was the later for it
  bool notable = false;  // worth a note even if it cost nothing
  Place place = Place::kAnywhere;  // of a bottleneck that the formula does not know of
  Time magnified;                  // load of other bottlenecks that would go with this one
  Time possible;                   // that it may account for, where nothing else does
  bool provoked = false;           // a reaction to full queues, which would go with them
  std::optional<Time> measured;    // its cost, if that needs no estimate
};

// Links with more to carry than the formula allows for.
std::vector<Suspect> bottlenecks(const JobLoad& load);

// What the transport did about them: pauses, rate cuts and retransmission.
std::vector<Suspect> reactions(const JobLoad& load);

}  // namespace fabricsim
