#include "experiments/sweep/sweep_text.hpp"

#include <cmath>
#include <set>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

using Row = std::vector<std::string>;

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string statuses_text(const SweepPlan& plan, const Table& table) {
  const std::vector<std::string>& statuses = column_of<std::string>(table, "status");
  const std::vector<std::string>& problems = column_of<std::string>(table, "problem");
  std::map<std::string, std::size_t> counts;
  std::string examples;
  for (std::size_t point = 0; point < plan.size(); ++point) {
    if (++counts[statuses[point]] > 1 || problems[point].empty()) continue;
    examples += fmt::format("The first with status {} is {}: {}\n", statuses[point],
                            plan.describe(point), problems[point]);
  }
  std::string text = counted(std::ssize(statuses), "point");
  const std::vector<std::string>& of_points = column_of<std::string>(table, "engine");
  std::set<std::string> engines(of_points.begin(), of_points.end());
  engines.erase("");
  if (!engines.empty()) text += fmt::format(" by the {} engine", joined(engines, " and the "));
  const char* separator = ":";
  for (const auto& [status, count] : counts) {
    text += fmt::format("{} {} {}", std::exchange(separator, ","), count, status);
  }
  return text + '\n' + examples;
}

Row without_seed(const SweepPlan& plan, Row row) {
  const auto seed = std::ranges::find(plan.keys(), "seed");
  if (seed != plan.keys().end()) row.erase(row.begin() + (seed - plan.keys().begin()));
  return row;
}

}  // namespace

std::string sweep_text(const SweepPlan& plan, const Table& table, const Ranking& best) {
  std::string text = statuses_text(plan, table);
  if (!best.contenders.empty()) {
    std::vector<Row> rows{without_seed(plan, plan.keys())};
    rows[0].insert(rows[0].end(), {"mean", "95% interval", "seeds"});
    for (const auto& [point, seeds, mean] : best.contenders) {
      Row row;
      for (const Value& value : plan.values(point)) row.push_back(bare_text(value));
      row = without_seed(plan, row);
      row.push_back(fmt::format("{:.3f}", mean.value));
      row.push_back(std::isnan(mean.margin) ? "-" : fmt::format("± {:.3f}", mean.margin));
      row.push_back(std::to_string(seeds));
      rows.push_back(row);
    }
    text += fmt::format("\n{} {}\n{}", best.figure.more_is_better ? "Highest" : "Lowest",
                        best.figure.name, aligned(rows));
  }
  if (best.left_out > 0) {
    text +=
        fmt::format("Not ranked, for a run that did not complete or has no {}: {}\n",
                    best.figure.name, counted(static_cast<std::int64_t>(best.left_out), "setting"));
  }
  return text;
}

}  // namespace fabricsim
