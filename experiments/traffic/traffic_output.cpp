#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "experiments/results/json.hpp"
#include "experiments/results/table.hpp"
#include "experiments/traffic/traffic_report.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

constexpr std::size_t kMostRowsDrawn = 32;
constexpr std::size_t kMostRowsInJson = 1 << 22;  // each takes some 200 bytes of memory
// The quotes mean nothing to a reader of CSV, and tell our file from a flow list that was typed.
constexpr std::string_view kMatrixHeader = "src,dst,\"size\"\n";
constexpr std::string_view kShades = "#+:.";  // each a tenth of the one before

std::string bytes_text(double bytes) { return readable(Bytes::nearest(bytes)); }

// If it never stood idle.
double least_gbps(const JobTraffic& job, Time target) {
  return job.busiest_nic_bytes * 8 / in_seconds(target) / 1e9;
}

std::string parts_text(const JobTraffic& job) {
  const auto line = [](const auto&... cells) {
    return fmt::format("  {:<14}{:>12}{:>14}{:>17}\n", cells...);
  };
  std::string text = line("Sent a step", "mean rank", "busiest rank", "between servers");
  for (const PartTotals& part : job.parts) {
    text += line(part.name, bytes_text(part.mean), bytes_text(part.most),
                 bytes_text(part.mean_between_servers));
  }
  if (job.parts.size() == 1 || job.matrix.empty()) return text;
  const std::string outside = job.dominant(&PartTotals::mean_between_servers);
  return text + fmt::format("  Dominant      {}{}\n", job.dominant(&PartTotals::mean),
                            outside.empty() ? "" : "; between servers, " + outside);
}

std::string times_text(std::string_view label, const NamedTimes& times) {
  std::string text;
  for (const auto& [name, time] : times) {
    if (time > Time())
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, readable(time));
  }
  return text.empty() ? "" : fmt::format("  {:<14}{}\n", label, text);
}

std::string utilisation_text(const JobTraffic& job) {
  const auto mfu = std::ranges::find(job.figures, "mfu", &JobFigure::name);
  const auto memory = std::ranges::find(job.figures, "memory_bytes", &JobFigure::name);
  if (mfu == job.figures.end() || memory == job.figures.end()) return "";
  return fmt::format("  GPUs          MFU {:.1f}%; the fullest holds {}\n", 100 * mfu->value,
                     bytes_text(memory->value));
}

std::string target_text(const JobTraffic& job, Time target) {
  if (std::isnan(job.needed_gbps)) {
    return fmt::format(
        "  Target        {} is out of reach: with no limit to a NIC's rate, a step takes {}\n",
        readable(target), readable(job.fastest));
  }
  return fmt::format(
      "  Target        {} needs {:.4g} Gbps of payload a NIC, or {:.4g} if it never stood idle\n",
      readable(target), job.needed_gbps, least_gbps(job, target));
}

std::string matrix_text(const JobTraffic& job) {
  if (job.matrix.empty()) return "";
  const std::size_t block = (job.hosts.size() + kMostRowsDrawn - 1) / kMostRowsDrawn;
  const std::size_t side = (job.hosts.size() + block - 1) / block;
  std::vector<double> cells(side * side);
  for (const FlowDemand& flow : job.matrix) {
    cells[flow.source / block * side + flow.destination / block] += flow.size.real();
  }
  const double most = std::ranges::max(cells);
  std::string text = fmt::format(
      "\n  Senders down, receivers across, {} to a cell. # is up to {}; + : . each a tenth of the "
      "last\n",
      block, bytes_text(most));
  for (std::size_t row = 0; row < side; ++row) {
    text += fmt::format("  {:>7} |", row * block);
    for (const double bytes : std::span(cells).subspan(row * side, side)) {
      const double tenths =
          bytes > 0 ? std::min<double>(std::log10(most / bytes), kShades.size() - 1) : 0;
      text.append(2, bytes > 0 ? kShades[static_cast<std::size_t>(tenths)] : ' ');
    }
    text += "|\n";
  }
  return text;
}

Json job_traffic_json(const JobTraffic& job, std::optional<Time> target) {
  if (job.matrix.size() > kMostRowsInJson) {
    throw InputError(fmt::format("--json lists at most {} pairs of a job, not {}; use -o instead",
                                 kMostRowsInJson, job.matrix.size()));
  }
  Json json{{"name", job.name},
            {"description", job.description},
            {"ranks", job.hosts.size()},
            {"alpha_beta_us", to_cell(job.alpha_beta)},
            {"lower_bound_us", to_cell(job.lower_bound)},
            {"parts", Json::object()},
            {"dominant", job.dominant(&PartTotals::mean)},
            {"dominant_between_servers", job.dominant(&PartTotals::mean_between_servers)},
            {"hotspot_factor", job.hotspot_factor},
            {"incast_factor", job.incast_factor}};
  for (const PartTotals& part : job.parts) {
    json["parts"][part.name] = {{"bytes_per_rank", part.mean},
                                {"busiest_rank_bytes", part.most},
                                {"between_servers_bytes_per_rank", part.mean_between_servers}};
  }
  for (const auto& [name, time] : job.breakdown) json["breakdown"][name + "_us"] = to_cell(time);
  for (const auto& [name, time] : job.computation) json["compute"][name + "_us"] = to_cell(time);
  for (const JobFigure& figure : job.figures) json[figure.name] = figure.value;
  if (target) {
    json["target"] = {{"time_us", to_cell(*target)},
                      {"needed_Gbps", job.needed_gbps},
                      {"least_Gbps", least_gbps(job, *target)},
                      {"fastest_us", to_cell(job.fastest)}};
  }
  json["hosts"] = job.hosts;
  Json& matrix = json["matrix"] = Json::array();
  for (const FlowDemand& flow : job.matrix) {
    matrix.push_back({flow.source, flow.destination, flow.size.count()});
  }
  return json;
}

}  // namespace

std::string traffic_text(const TrafficReport& report) {
  std::string text;
  for (const JobTraffic& job : report.jobs) {
    text += fmt::format("{}Job {}: {}\n", text.empty() ? "" : "\n", job.name, job.description);
    text += parts_text(job);
    if (!job.matrix.empty()) {
      text += fmt::format("  Factors       hotspot {:.3g}, incast {:.3g}\n", job.hotspot_factor,
                          job.incast_factor);
    }
    text += fmt::format("  α-β           {} a step\n", readable(job.alpha_beta));
    text += times_text("Spent on", job.breakdown) + times_text("Compute", job.computation) +
            utilisation_text(job);
    text += fmt::format(
        "  Lower bound   {} on this fabric{}\n", readable(job.lower_bound),
        job.lower_bound > report.target.value_or(kNever) ? ", which cannot meet the target" : "");
    if (report.target) text += target_text(job, *report.target);
    text += matrix_text(job);
  }
  return text;
}

std::string traffic_json(const TrafficReport& report) {
  Json json{{"jobs", Json::array()}};
  for (const JobTraffic& job : report.jobs)
    json["jobs"].push_back(job_traffic_json(job, report.target));
  return json_text(json);
}

bool is_matrix_csv(std::string_view head) {
  return head.starts_with(kMatrixHeader) &&
         head.find_first_not_of("0123456789,\n", kMatrixHeader.size()) == std::string_view::npos;
}

std::string matrix_csv(const TrafficReport& report) {
  std::string text(kMatrixHeader);
  for (const JobTraffic& job : report.jobs) {
    for (const FlowDemand& flow : job.matrix) {
      text += fmt::format("{},{},{}\n", job.hosts[flow.source], job.hosts[flow.destination],
                          flow.size.count());
    }
  }
  return text;
}

}  // namespace fabricsim
