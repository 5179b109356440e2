#include "experiments/sweep/point_runner.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "experiments/config/resolved_config.hpp"
#include "experiments/results/hdf5_writer.hpp"
#include "experiments/results/run_file.hpp"
#include "experiments/results/summary_json.hpp"
#include "experiments/run/experiment.hpp"
#include "experiments/version.hpp"
#include "sim/parallel.hpp"

namespace fabricsim {

PointRunner::PointRunner(const ExperimentFile& file, const Catalog& catalog)
    : plan_(file, catalog), catalog_(&catalog), program_(program_digest()) {}

std::string PointRunner::key_of(std::uint64_t digest) const {
  return fmt::format("{:016x}", hash_with(program_, digest));
}

Survey PointRunner::check_all(int workers, const std::function<void(double)>& progress) const {
  Survey survey{.keys = std::vector<std::string>(plan_.size())};
  std::set<std::string> files;
  std::mutex mutex;
  run_in_parallel(plan_.size(), workers, [&](std::size_t point) {
    try {
      const Experiment experiment(plan_.settings(point), *catalog_);
      experiment.require_jobs();
      const Config& config = experiment.config();
      const std::uint64_t digest = config.digest();
      survey.keys[point] = key_of(digest);
      if (point == 0) survey.first_config = resolved_config(config.settings);

      const std::scoped_lock lock(mutex);
      survey.digest += hash_with(digest, point);
      survey.jobs.resize(std::max(survey.jobs.size(), config.jobs.size()));
      for (std::size_t job = 0; job < config.jobs.size(); ++job) {
        for (const JobFigure& figure : job_figures(config, job))
          survey.jobs[job][figure.name] = figure;
      }
      for (const Finding& finding : experiment.findings()) {
        auto& first = survey.findings.try_emplace(finding.kind, point, finding).first->second;
        if (point < first.first) first = {point, finding};
      }
      for (const std::string& file : config.input_files()) files.insert(file);
      for (const Declaration& declaration : config.settings.declarations()) {
        if (std::ranges::count(plan_.keys(), declaration.key) == 0) continue;
        survey.types[declaration.key] = declaration.type;
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} (at the point {})", error.what(), plan_.describe(point)));
    }
    progress(static_cast<double>(point) / static_cast<double>(plan_.size()));
  });
  survey.input_files.assign(files.begin(), files.end());
  return survey;
}

Answer PointRunner::run(const PointTask& task, const std::function<bool()>& keep_going) const {
  if (!keep_going()) return {};
  try {
    const Experiment experiment(plan_.settings(task.point), *catalog_);
    if (key_of(experiment.config().digest()) != task.key) {
      return {Answer::Kind::kError, "its input files or the program differ from those checked"};
    }
    const Result result =
        experiment.run({.threads = 1, .keep_going = [&](const Progress&) { return keep_going(); }});
    if (result.interrupted) return {};
    if (!task.trace.empty()) {
      const std::scoped_lock lock(hdf5_);
      const OutputFile file(task.trace);
      check_replaceable(file, "run");
      write_run_file(file, experiment, result);
    }
    return {Answer::Kind::kSimulated, summary_json(experiment.fabric(), result, "")};
  } catch (const std::exception& error) {
    return {Answer::Kind::kError, error.what()};
  }
}

}  // namespace fabricsim
