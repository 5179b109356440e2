#include "experiments/run/experiment.hpp"

#include "experiments/findings/checks.hpp"
#include "experiments/findings/diagnosis.hpp"
#include "experiments/findings/fault_costs.hpp"
#include "experiments/run/alone.hpp"
#include "experiments/run/engines.hpp"

namespace fabricsim {

Experiment::Experiment(Settings settings, const Catalog& catalog)
    : Setup(std::move(settings), catalog),
      traffic_(config().located([&] { return survey_traffic(*this); })),
      findings_(config().located([&] { return check_setup(*this, traffic_); })) {
  for (const auto& job : config().jobs) {
    config().located([&] { return job->estimate(); });  // refuses what the clock cannot hold
  }
}

Result Experiment::run(const RunOptions& options) const {
  require_jobs();
  const std::vector<const PlacedJob*> jobs = placed_jobs();
  bool interrupted = false;
  const auto run_any = [&](const Fabric& on, const ClusterSettings& settings,
                           std::span<const PlacedJob* const> some) {
    const Scenario scenario{on, routes(), settings, some};
    Outcome outcome = config().engine == Engine::kFlow
                          ? run_with_flows(scenario, config().pricing_budget, options)
                          : run_with_packets(scenario, options);
    interrupted |= outcome.status == Status::kInterrupted;
    return outcome;
  };
  const auto run_of = [&](std::span<const PlacedJob* const> some) {
    return run_any(fabric(), config().cluster, some);
  };
  const auto run_on = [&](const Fabric& changed, const ClusterSettings& settings) {
    return run_any(changed, settings, jobs);
  };
  Outcome together = run_of(jobs);
  const std::vector<Time> alone =
      config().slowdown ? ends_alone(jobs, run_of, together) : std::vector<Time>();
  const std::vector<RunWithout> without_faults =
      interrupted ? std::vector<RunWithout>() : run_without_faults(*this, run_on);
  Result result(*this, std::move(together), alone);
  result.findings = diagnose(*this, result, findings_);
  add_fault_costs(without_faults, result);
  result.interrupted = interrupted;
  if (interrupted && result.outcome.status != Status::kInterrupted) {
    result.findings.push_back({"interrupted",
                               "The run itself is whole, but the further runs that measure "
                               "slowdowns and the cost of faults were interrupted.",
                               Severity::kNote});
  }
  return result;
}

}  // namespace fabricsim
