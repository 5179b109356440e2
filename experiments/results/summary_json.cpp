#include "experiments/results/summary_json.hpp"

#include <cmath>
#include <ranges>

#include <nlohmann/json.hpp>

#include "experiments/results/figures.hpp"
#include "experiments/results/json.hpp"
#include "experiments/results/table.hpp"

namespace fabricsim {
namespace {

Json job_json(const JobResult& job) {
  Json json{{"name", job.name}, {"start_us", to_cell(job.start)}};
  for (const JobFigure& figure : figures_of(job)) json[figure.name] = figure.value;
  json["description"] = job.description;
  if (!job.estimate.algorithm.empty()) json["algorithm"] = job.estimate.algorithm;
  if (!job.estimate.protocol.empty()) json["protocol"] = job.estimate.protocol;
  if (job.estimate.channels > 0) {
    json["channels"] = job.estimate.channels;
    if (job.estimate.chunk != kUnlimited) json["chunk_bytes"] = job.estimate.chunk.count();
  }
  return json;
}

Json finding_json(const Finding& finding) {
  Json json{{"severity", severity_names().at(static_cast<std::size_t>(finding.severity))},
            {"kind", finding.kind},
            {"message", finding.message}};
  if (finding.job) json["job"] = *finding.job;
  if (finding.cost != kNever) json["cost_us"] = to_cell(finding.cost);
  return json;
}

Json episode_json(const Fabric& fabric, const Episode& episode) {
  return {{"job", episode.job},
          {"what", episode.what},
          {"port", episode.port ? Json(fabric.port_name(*episode.port)) : Json()},
          {"connections", episode.connections},
          {"start_us", to_cell(episode.start)},
          {"occurrences", episode.occurrences},
          {"alone_us", to_cell(episode.alone / episode.occurrences)},
          {"shared_us", to_cell(episode.shared / episode.occurrences)},
          {"priced_us", to_cell(episode.priced / episode.occurrences)},
          {"sampled", episode.sampled}};
}

Json pricing_json(const Fabric& fabric, const Pricing& pricing) {
  constexpr std::size_t kMostEpisodes = 20;
  Json json{{"sampled_share", pricing.sampled_share},
            {"runs", pricing.runs},
            {"packet_hops", pricing.packet_hops},
            {"episode_count", pricing.episodes.size()},
            {"episodes", Json::array()}};
  for (const Episode& episode : pricing.episodes | std::views::take(kMostEpisodes))
    json["episodes"].push_back(episode_json(fabric, episode));
  return json;
}

}  // namespace

Json findings_json(const Fabric& fabric, std::span<const Finding> findings,
                   std::span<const PortId> cycle) {
  Json json{{"findings", Json::array()}, {"deadlock_cycle", Json::array()}};
  for (const Finding& finding : findings) json["findings"].push_back(finding_json(finding));
  for (const PortId port : cycle) json["deadlock_cycle"].push_back(fabric.port_name(port));
  return json;
}

std::string summary_json(const Fabric& fabric, const Result& result, const std::string& output) {
  Json json{{"engine", result.engine()},
            {"status", to_text(result.outcome.status)},
            {"output", output.empty() ? Json() : Json(output)},
            {"fingerprint", result.fingerprint},
            {"jobs", Json::array()}};
  for (const JobResult& job : result.jobs) json["jobs"].push_back(job_json(job));
  for (const Figure& figure : figures_of(result)) {
    const bool is_count = (figure.unit == "1" || figure.unit == "B") && !std::isnan(figure.value);
    json[Json::json_pointer(figure.pointer)] =
        is_count ? Json(std::llround(figure.value)) : Json(figure.value);
  }
  json["congestion_control"] = {{"name", result.congestion_control.name},
                                {"flows_slowed", result.congestion_control.flows_slowed}};
  if (const auto& pricing = result.outcome.pricing) {
    json["congestion_control"]["flows_slowed"] = nullptr;
    json["pricing"] = pricing_json(fabric, *pricing);
  }
  if (result.zoom) {
    json["zoom"] = {{"number", result.zoom->number}};
    json["zoom"].update(episode_json(fabric, result.zoom->episode));
  }
  json["busiest_port"] = nullptr;
  if (const auto port = result.busiest_port) {
    json["busiest_port"] = {{"name", fabric.port_name(*port)},
                            {"utilisation", result.utilisation(fabric, *port)}};
  }
  json.update(findings_json(fabric, result.findings, result.outcome.deadlock_cycle));
  return json_text(json);
}

std::vector<std::string> severity_names() { return {"error", "warning", "cause", "note"}; }

}  // namespace fabricsim
