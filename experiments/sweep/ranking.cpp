#include "experiments/sweep/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace fabricsim {
namespace {

std::string setting_without_seed(const SweepPlan& plan, std::size_t point) {
  Value::List values = plan.values(point);
  const auto seed = std::ranges::find(plan.keys(), "seed");
  if (seed != plan.keys().end()) values.erase(values.begin() + (seed - plan.keys().begin()));
  return to_text(Value{values});
}

}  // namespace

Ranking rank_points(const SweepPlan& plan, const Table& table, const Figure& figure) {
  const std::vector<double>& figures = column_of<double>(table, figure.name);
  const std::vector<std::string>& statuses = column_of<std::string>(table, "status");
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t point = 0; point < plan.size(); ++point) {
    groups[setting_without_seed(plan, point)].push_back(point);
  }

  Ranking ranking{figure};
  for (const auto& [setting, points] : groups) {
    std::vector<double> samples;
    for (const std::size_t point : points) {
      if (statuses[point] == "completed" && !std::isnan(figures[point])) {
        samples.push_back(figures[point]);
      }
    }
    // A mean over only the seeds that survived would flatter the setting.
    if (samples.size() < points.size()) {
      ++ranking.left_out;
    } else {
      ranking.contenders.push_back({points[0], points.size(), mean_of(samples)});
    }
  }
  std::ranges::sort(ranking.contenders, {}, [&](const Contender& contender) {
    return std::pair((figure.more_is_better ? -1 : 1) * contender.figure.value, contender.point);
  });
  return ranking;
}

}  // namespace fabricsim
