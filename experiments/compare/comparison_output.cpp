#include "experiments/compare/comparison_output.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "experiments/results/json.hpp"
#include "experiments/results/result.hpp"
#include "models/workloads/collective.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

// 256 MiB, less what nccl-tests may round away.
constexpr Bytes kLarge = 255_MiB;

std::string figure(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

std::string microseconds(Time time) { return figure(to_cell(time), 2); }

std::string label(const ComparisonRow& row) {
  const std::string& chosen = row.estimate.algorithm;
  return row.requested == chosen ? chosen : fmt::format("{}:{}", row.requested, chosen);
}

std::string status_of(const ComparisonRow& row) {
  return row.status ? to_text(*row.status) : "analytic";
}

// Those with at least one measured row, in the order asked for.
std::vector<std::string> measured_algorithms(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const ComparisonRow& row : comparison.rows) {
    if (!std::isnan(row.error()) && std::ranges::count(names, row.requested) == 0) {
      names.push_back(row.requested);
    }
  }
  return names;
}

class Layout {
 public:
  explicit Layout(const Comparison& comparison) {
    for (const ComparisonRow& row : comparison.rows) {
      label_width_ = std::max(label_width_, label(row).size());
      simulated_ |= row.status.has_value();
      measured_ |= row.measured != kNever;
    }
  }

  std::string heading() const {
    return line('#', {"size", "algorithm", "proto", "simulated", "alpha-beta", "ratio", "algbw",
                      "busbw", "measured", "error"}) +
           "\n" +
           line('#', {"(B)", "", "", "(us)", "(us)", "", "(GB/s)", "(GB/s)", "(us)", "(%)"}) + "\n";
  }

  std::string text(const ComparisonRow& row) const {
    const bool unfinished = row.status && *row.status != Status::kCompleted;
    return line(' ', {std::to_string(row.estimate.size.count()), label(row), row.estimate.protocol,
                      microseconds(row.simulated), microseconds(row.estimate.alpha_beta),
                      figure(row.ratio(), 3), figure(row.algorithm_gigabytes_per_second(), 2),
                      figure(row.bus_gigabytes_per_second(), 2), microseconds(row.measured),
                      figure(100 * row.error(), 1)}) +
           (unfinished ? "  " + status_of(row) : "") + "\n";
  }

 private:
  struct Cells {
    std::string size, algorithm, protocol, simulated, alpha_beta, ratio, algorithm_bandwidth,
        bus_bandwidth, measured, error;
  };

  std::string line(char mark, const Cells& cells) const {
    std::string text = fmt::format("{}{:>12}  {:>{}} {:>7}", mark, cells.size, cells.algorithm,
                                   label_width_, cells.protocol);
    text += simulated_ ? fmt::format(" {:>11} {:>11} {:>6}", cells.simulated, cells.alpha_beta,
                                     cells.ratio)
                       : fmt::format(" {:>11}", cells.alpha_beta);
    text += fmt::format(" {:>7} {:>7}", cells.algorithm_bandwidth, cells.bus_bandwidth);
    return measured_ ? text + fmt::format(" {:>11} {:>6}", cells.measured, cells.error) : text;
  }

  std::size_t label_width_ = std::string_view("algorithm").size();
  bool simulated_ = false;
  bool measured_ = false;
};

std::string costs_text(std::string_view where, const std::optional<AlphaBeta>& link) {
  if (!link) return "";
  return fmt::format("# {}: α = {}, 1/β = {:.2f} GB/s\n", where, readable(link->alpha),
                     link->bandwidth / 1_GBps);
}

std::string conclusions(const Comparison& comparison) {
  std::string text;
  for (const Crossover& change : comparison.crossovers()) {
    text += fmt::format("# The best algorithm changes from {} to {} at {}.\n", change.from,
                        change.to, readable(change.size));
  }
  for (const std::string& name : measured_algorithms(comparison)) {
    text += fmt::format("# Median error of {}: {:.1f}% over all sizes", name,
                        100 * comparison.median_error(name));
    const double large = comparison.median_error(name, kLarge);
    text += std::isnan(large) ? ".\n" : fmt::format(", {:.1f}% from 256 MiB up.\n", 100 * large);
  }
  return text.empty() ? text : "#\n" + text;
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  const Layout layout(comparison);
  const Estimate& last = comparison.rows.back().estimate;
  std::string text = fmt::format(
      "# {}\n{}{}#\n{}", comparison.title, costs_text("Between servers (last row)", last.scale_out),
      costs_text("Within a server (last row)", last.scale_up), layout.heading());
  for (const ComparisonRow& row : comparison.rows) text += layout.text(row);
  return text + conclusions(comparison);
}

Table comparison_table(const Comparison& comparison) {
  using Row = ComparisonRow;
  Table table;
  Columns(table, comparison.rows)
      .add("size_bytes", "B", "The buffer, as nccl-tests counts it",
           [](const Row& row) { return row.estimate.size; })
      .add("algorithm", "text", "The algorithm that ran",
           [](const Row& row) { return row.estimate.algorithm; })
      .add("requested", "text", "The algorithm as asked for, which may be auto or best",
           &Row::requested)
      .add("protocol", "text", "The protocol that ran",
           [](const Row& row) { return row.estimate.protocol; })
      .add("status", "text", "How the simulation ended, or analytic if there was none", status_of)
      .add("simulated_us", "us", "Until the last rank had the result", &Row::simulated)
      .add("alpha_beta_us", "us", "The algorithm's closed form",
           [](const Row& row) { return row.estimate.alpha_beta; })
      .add("ratio", "1", "Simulated time over α-β time", &Row::ratio)
      .add("algbw_GBps", "GB/s", "Size over the simulated time, or else over the α-β time",
           &Row::algorithm_gigabytes_per_second)
      .add("busbw_GBps", "GB/s", "Bus bandwidth, as nccl-tests defines it",
           &Row::bus_gigabytes_per_second)
      .add("measured_us", "us", "On the real cluster", &Row::measured)
      .add("error", "1", "Simulated, or else α-β, time over measured time, less 1", &Row::error)
      .add("operation", "text", "The collective",
           [](const Row& row) { return std::string(name_of(row.operation)); });
  return table;
}

namespace {

Json to_json(const Comparison& comparison) {
  Json json{{"operation", name_of(comparison.rows[0].operation)},
            {"rows", Json(comparison.rows.size(), Json::object())},
            {"crossovers", Json::array()},
            {"median_errors", Json::array()}};
  for (const Column& column : comparison_table(comparison)) {
    const auto add = [&]<class Values>(const Values& values) {
      if constexpr (!std::is_same_v<Values, Categories>) {
        for (std::size_t i = 0; i < values.size(); ++i) json["rows"][i][column.name] = values[i];
      }
    };
    std::visit(add, column.values);
  }
  for (const Crossover& change : comparison.crossovers()) {
    json["crossovers"].push_back(
        {{"size_bytes", change.size.count()}, {"from", change.from}, {"to", change.to}});
  }
  for (const std::string& name : measured_algorithms(comparison)) {
    json["median_errors"].push_back({{"requested", name},
                                     {"all_sizes", comparison.median_error(name)},
                                     {"from_256MiB", comparison.median_error(name, kLarge)}});
  }
  return json;
}

}  // namespace

std::string comparison_json(std::span<const Comparison> comparisons) {
  Json json = to_json(comparisons[0]);
  json["other_operations"] = Json::array();
  for (const Comparison& other : comparisons.subspan(1))
    json["other_operations"].push_back(to_json(other));
  return json_text(json);
}

}  // namespace fabricsim
