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
namespace {

constexpr std::string_view kEndOfFlowKeys = "-flow";

// Empty unless the points that take packets are long between them.
std::string notice_of(std::span<const EngineChoice> choices) {
  EngineChoice all{.engine = Engine::kPacket, .packet_seconds = 0};
  for (const EngineChoice& choice : choices) {
    if (choice.engine != Engine::kPacket) continue;
    all.packet_seconds += choice.packet_seconds;
    if (all.needs_packets.empty()) all.needs_packets = choice.needs_packets;
  }
  return all.is_long() ? all.text() : "";
}

}  // namespace

PointRunner::PointRunner(const ExperimentFile& file, const Catalog& catalog)
    : plan_(file, catalog), catalog_(&catalog), program_(program_digest()) {}

std::string PointRunner::key_of(std::uint64_t digest, Engine engine) const {
  return fmt::format("{:016x}{}", hash_with(program_, digest),
                     engine == Engine::kFlow ? kEndOfFlowKeys : "");
}

Survey PointRunner::check_all(int workers, const std::function<void(double)>& progress) const {
  std::vector<EngineChoice> choices(plan_.size());
  Survey survey = survey_points(Engine::kAuto, choices, workers, progress);
  bool any_flows = false;
  bool any_packets = false;
  bool needs_packets = false;
  for (const EngineChoice& choice : choices) {
    if (!choice.automatic) continue;
    (choice.engine == Engine::kFlow ? any_flows : any_packets) = true;
    needs_packets |= !choice.needs_packets.empty();
  }
  if (any_flows && any_packets) {
    survey =
        survey_points(needs_packets ? Engine::kPacket : Engine::kFlow, choices, workers, progress);
  }
  survey.notice = notice_of(choices);
  return survey;
}

Survey PointRunner::survey_points(Engine in_place_of_auto, std::vector<EngineChoice>& choices,
                                  int workers, const std::function<void(double)>& progress) const {
  Survey survey{.keys = std::vector<std::string>(plan_.size())};
  std::set<std::string> files;
  std::mutex mutex;
  run_in_parallel(plan_.size(), workers, [&](std::size_t point) {
    try {
      const Experiment experiment(plan_.settings(point), *catalog_, in_place_of_auto);
      experiment.require_jobs();
      const Config& config = experiment.config();
      const std::uint64_t digest = config.digest();
      survey.keys[point] = key_of(digest, config.engine);
      choices[point] = experiment.engine_choice();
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
    const Engine engine = task.key.ends_with(kEndOfFlowKeys) ? Engine::kFlow : Engine::kPacket;
    const Experiment experiment(plan_.settings(task.point), *catalog_, engine);
    if (key_of(experiment.config().digest(), engine) != task.key) {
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
