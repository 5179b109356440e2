// The figures of a run, each declared once for the summary, the result file and sweeps.
#pragma once

#include <string>
#include <vector>

#include "experiments/results/result.hpp"

namespace fabricsim {

struct Figure : JobFigure {
  std::string pointer;  // its place in the summary, as a JSON pointer
};

// A figure that the run did not give, or that its engine does not count, is NaN. An empty result
// still gives all the names.
std::vector<Figure> figures_of(const Result& result);

// Those of every job, and then its kind's own.
std::vector<JobFigure> figures_of(const JobResult& job);

}  // namespace fabricsim
