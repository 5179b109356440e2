#include "experiments/run/experiment.hpp"

#include "experiments/findings/checks.hpp"
#include "experiments/findings/diagnosis.hpp"
#include "experiments/findings/fault_costs.hpp"
#include "experiments/run/alone.hpp"

namespace fabricsim {

Experiment::Experiment(Settings settings, const Catalog& catalog)
    : Setup(std::move(settings), catalog),
      traffic_(config().located([&] { return survey_traffic(*this); })),
      findings_(config().located([&] { return check_setup(*this, traffic_); })) {}

Result Experiment::run(const RunOptions& options) const {
  require_jobs();
  const std::vector<const PlacedJob*> jobs = placed_jobs();
  const auto run_of = [&](std::span<const PlacedJob* const> some) {
    return simulate(fabric(), routes(), config().cluster, some, options);
  };
  const auto run_on = [&](const Fabric& changed, const ClusterSettings& settings) {
    return simulate(changed, routes(), settings, jobs, options);
  };
  Outcome together = run_of(jobs);
  const std::vector<Time> alone =
      config().slowdown ? ends_alone(jobs, run_of, together) : std::vector<Time>();
  const std::vector<RunWithout> without_faults = run_without_faults(*this, run_on, together);
  Result result(*this, std::move(together), alone);
  result.findings = diagnose(*this, result, findings_);
  add_fault_costs(without_faults, result);
  return result;
}

}  // namespace fabricsim
