#include "experiments/results/summary_json.hpp"

#include <cmath>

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

Json findings_object(const Fabric& fabric, std::span<const Finding> findings,
                     std::span<const PortId> cycle) {
  Json json{{"findings", Json::array()}, {"deadlock_cycle", Json::array()}};
  for (const Finding& finding : findings) json["findings"].push_back(finding_json(finding));
  for (const PortId port : cycle) json["deadlock_cycle"].push_back(fabric.port_name(port));
  return json;
}

}  // namespace

std::string summary_json(const Fabric& fabric, const Result& result, const std::string& output) {
  Json json{{"status", to_text(result.outcome.status)},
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
  json["busiest_port"] = nullptr;
  if (const auto port = result.busiest_port) {
    json["busiest_port"] = {{"name", fabric.port_name(*port)},
                            {"utilisation", result.utilisation(fabric, *port)}};
  }
  json.update(findings_object(fabric, result.findings, result.outcome.deadlock_cycle));
  return json_text(json);
}

std::string findings_json(const Fabric& fabric, std::span<const Finding> findings,
                          std::span<const PortId> cycle) {
  return json_text(findings_object(fabric, findings, cycle));
}

std::vector<std::string> severity_names() { return {"error", "warning", "cause", "note"}; }

}  // namespace fabricsim
