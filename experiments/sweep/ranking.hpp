// The best settings of a sweep, by one figure.
#pragma once

#include <string>
#include <vector>

#include "experiments/results/table.hpp"
#include "experiments/sweep/plan.hpp"
#include "experiments/sweep/statistics.hpp"

namespace fabricsim {

// A number in each point's summary.
struct Figure {
  std::string name;
  std::string pointer;  // JSON pointer into the summary
  std::string unit;
  std::string description;
  bool more_is_better = false;
};

// Points that differ only in their seed.
struct Contender {
  std::size_t point;  // the first of them
  std::size_t seeds;
  Mean figure;
};

struct Ranking {
  Figure figure;
  std::vector<Contender> contenders;  // best first
  std::size_t left_out = 0;           // for a seed that did not complete, or lacks the figure
};

Ranking rank_points(const SweepPlan& plan, const Table& table, const Figure& figure);

}  // namespace fabricsim
