#include "experiments/compare/simulate_rows.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "models/cluster/packet_engine.hpp"
#include "sim/parallel.hpp"

namespace fabricsim {
namespace {

// A row's work goes with its size, plus something for the steps that any size takes.
Bytes work_in(const ComparisonRow& row) { return row.estimate.size + 1_MiB; }

void simulate_row(const CollectiveJob& job, const ClusterSettings& settings,
                  const RunOptions& options, ComparisonRow& row) {
  const CollectiveJob point = job.with(row.estimate.size, row.requested);
  const std::array<const PlacedJob*, 1> jobs{&point};
  const Platform& platform = job.platform();
  const Outcome outcome =
      PacketEngine(*platform.fabric, *platform.routes, settings).run(jobs, options);
  row.status = outcome.status;
  if (outcome.status == Status::kCompleted) row.simulated = outcome.jobs[0].end - job.start();
}

}  // namespace

void simulate_rows(const CollectiveJob& job, const ClusterSettings& settings,
                   std::vector<ComparisonRow>& rows, int workers,
                   const std::function<bool(double done)>& keep_going) {
  Bytes total;
  for (ComparisonRow& row : rows) {
    total += work_in(row);
    row.status = Status::kInterrupted;
  }
  std::atomic<std::int64_t> done = 0;

  // The largest go first, so that no worker is left alone with a long one at the end.
  run_in_parallel(rows.size(), workers, [&](std::size_t index) {
    ComparisonRow& row = rows[rows.size() - 1 - index];
    Bytes counted;
    const auto report = [&](double share) {
      const Bytes now = work_in(row).scaled(std::clamp(share, 0.0, 1.0));
      done += (now - std::exchange(counted, now)).count();
      return keep_going(Bytes(done) / total);
    };
    RunOptions options{.keep_going = [&](const Progress& progress) {
      return report((progress.now - job.start()) / std::max(row.estimate.alpha_beta, 1_ps));
    }};
    if (rows.size() > 1 || workers == 1) options.threads = 1;
    if (report(0)) simulate_row(job, settings, options, row);
    report(1);
  });
}

}  // namespace fabricsim
