#include "experiments/traffic/traffic_report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "experiments/findings/traffic_survey.hpp"
#include "models/records.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {
namespace {

constexpr Rate kSlowestNic = 1_Mbps;
constexpr Rate kFastestNic = 1'000'000_Gbps;
constexpr int kHalvings = 15;  // of the range's logarithm, which leaves under 0.1%

double mean_bytes(const std::vector<double>& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), 0.0) / static_cast<double>(bytes.size());
}

double most_over_mean(const std::vector<double>& bytes) {
  return std::ranges::max(bytes) / mean_bytes(bytes);
}

bool crosses_network(const Job& job, const FlowDemand& flow) {
  return job.platform().fabric->need_network(job.hosts()[flow.source],
                                             job.hosts()[flow.destination]);
}

PartTotals total_part(const Job& job, const TrafficPart& part) {
  std::vector<double> sent(job.hosts().size());
  double between_servers = 0;
  for (const FlowDemand& flow : part.flows) {
    sent[flow.source] += flow.size.real();
    if (crosses_network(job, flow)) between_servers += flow.size.real();
  }
  return {part.name, mean_bytes(sent), std::ranges::max(sent),
          between_servers / static_cast<double>(sent.size())};
}

std::vector<FlowDemand> matrix_of(const std::vector<TrafficPart>& parts) {
  std::vector<FlowDemand> flows;
  for (const TrafficPart& part : parts) {
    for (const FlowDemand& flow : part.flows)
      flows.push_back({flow.source, flow.destination, 0, flow.size});
  }
  return merged(std::move(flows));
}

std::vector<JobFigure> figures_by_formula(const Job& job, const Estimate& estimate) {
  Outcome outcome;
  outcome.jobs.assign(job.index() + 1, {.exposed = estimate.exposed});
  return job.figures(outcome, estimate.alpha_beta);
}

JobTraffic survey_job(const Job& job) {
  const std::vector<TrafficPart> parts = job.traffic();
  const Estimate estimate = job.estimate();
  JobTraffic traffic{.name = job.name(),
                     .description = job.description(),
                     .hosts = job.hosts(),
                     .alpha_beta = estimate.alpha_beta / job.repeat(),
                     .lower_bound = estimate.lower_bound / job.repeat(),
                     .breakdown = job.breakdown(),
                     .computation = job.computation(),
                     .matrix = matrix_of(parts)};
  if (!traffic.breakdown.empty()) traffic.figures = figures_by_formula(job, estimate);
  for (const TrafficPart& part : parts) traffic.parts.push_back(total_part(job, part));

  std::vector<double> sent(job.hosts().size());
  std::vector<double> received(sent.size());
  std::vector<double> out_of_nic(job.platform().fabric->hosts);
  std::vector<double> into_nic(out_of_nic.size());
  for (const FlowDemand& flow : traffic.matrix) {
    sent[flow.source] += flow.size.real();
    received[flow.destination] += flow.size.real();
    if (!crosses_network(job, flow)) continue;
    const HostId to = job.hosts()[flow.destination];
    const HostId from = job.platform().routes->relay(job.hosts()[flow.source], to);
    out_of_nic[job.platform().fabric->nic_of(from)] += flow.size.real();
    into_nic[job.platform().fabric->nic_of(to)] += flow.size.real();
  }
  traffic.hotspot_factor = most_over_mean(sent);
  traffic.incast_factor = most_over_mean(received);
  traffic.busiest_nic_bytes = std::max(std::ranges::max(out_of_nic), std::ranges::max(into_nic));
  return traffic;
}

// Bisects every job's `bandwidth` key at once.
template <class TimesWith>
void find_bandwidths(std::vector<JobTraffic>& jobs, Time target, TimesWith times_with) {
  std::vector<Rate> too_slow(jobs.size(), kSlowestNic);
  std::vector<Rate> enough(jobs.size(), kFastestNic);
  const std::vector<Time> fastest = times_with(enough);
  for (int halving = 0; halving < kHalvings; ++halving) {
    std::vector<Rate> middle(jobs.size());
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      middle[job] = Rate::nearest(std::sqrt(too_slow[job].real() * enough[job].real()));
    }
    const std::vector<Time> times = times_with(middle);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      (times[job] <= target ? enough : too_slow)[job] = middle[job];
    }
  }
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const double gbps = jobs[job].busiest_nic_bytes > 0 ? in_gbps(enough[job]) : 0;
    jobs[job].fastest = fastest[job];
    jobs[job].needed_gbps = fastest[job] <= target ? gbps : NAN;
  }
}

}  // namespace

std::string JobTraffic::dominant(double PartTotals::* measure) const {
  const PartTotals& largest = *std::ranges::max_element(parts, {}, measure);
  return largest.*measure > 0 ? largest.name : "";
}

TrafficReport::TrafficReport(const Setup& setup, const Catalog& catalog, std::optional<Time> target)
    : target(target) {
  setup.require_jobs();
  setup.config().located([&] { check_flow_count(setup.placed_jobs()); });
  for (const auto& job : setup.config().jobs) jobs.push_back(survey_job(*job));
  if (!target) return;

  find_bandwidths(jobs, *target, [&](const std::vector<Rate>& rates) {
    Settings changed = setup.config().settings.undeclared();
    for (std::size_t job = 0; job < rates.size(); ++job) {
      changed.set(fmt::format("job.{}.bandwidth", job), {Value{exact_text(rates[job])}});
    }
    Config trial(std::move(changed), catalog);
    trial.prepare_jobs(setup.fabric(), setup.routes());
    std::vector<Time> times;
    times.reserve(rates.size());
    for (const auto& job : trial.jobs) times.push_back(job->estimate().alpha_beta / job->repeat());
    return times;
  });
}

}  // namespace fabricsim
