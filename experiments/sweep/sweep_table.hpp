// A sweep's answers as one table, with a row for each point.
#pragma once

#include <string>
#include <vector>

#include "experiments/results/table.hpp"
#include "experiments/sweep/point_runner.hpp"
#include "experiments/sweep/ranking.hpp"

namespace fabricsim {

std::vector<Figure> sweep_figures(const Survey& survey);

struct SweepResults {
  const SweepPlan& plan;
  const Survey& survey;
  Figure ranked_by;
  std::vector<Answer> answers;      // by point
  std::vector<std::string> traces;  // by point, if they were asked for

  // The columns "point", the parameters, "status" and the figures.
  Table table() const;

  // What `sweep --json` prints.
  std::string json(const std::string& folder, const Ranking& best) const;
};

}  // namespace fabricsim
