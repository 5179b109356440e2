// Checks and runs single points of a sweep, from any thread.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "experiments/run/engine_choice.hpp"
#include "experiments/sweep/plan.hpp"
#include "models/workloads/job.hpp"

namespace fabricsim {

struct PointTask {
  std::size_t point;
  std::string key;    // changes with its config, its input files and the program; names its engine
  std::string trace;  // where to write its HDF5 file, if anywhere
};

struct Answer {
  // Only a simulation's own verdict, good or bad, is worth keeping for the next attempt.
  enum class Kind : char { kSimulated = 's', kInterrupted = 'i', kError = 'e' };

  Kind kind = Kind::kInterrupted;
  std::string text;  // the summary in JSON, or the error
};

struct Survey {
  std::vector<std::string> keys;             // by point
  std::map<std::string, std::string> types;  // of the swept parameters
  std::vector<std::string> input_files;
  std::string first_config;  // resolved
  // For each job of any point, the figures that it adds to those of every job, by name.
  std::vector<std::map<std::string, JobFigure>> jobs;
  // Of each kind that needs no simulation, that of the first point to have one.
  std::map<std::string, std::pair<std::size_t, Finding>> findings;
  std::uint64_t digest = 0;  // of all points, whatever the program
  std::string notice;        // of how long packets will take, if that is long
};

class PointRunner {
 public:
  PointRunner(const ExperimentFile& file, const Catalog& catalog);

  const SweepPlan& plan() const { return plan_; }

  // Builds every point without running it, and throws the InputError of the first bad one. The
  // points that leave the engine open all get one: flows if any calls for them and none needs
  // packets.
  Survey check_all(int workers, const std::function<void(double done)>& progress) const;

  // Whatever goes wrong is in the answer.
  Answer run(const PointTask& task, const std::function<bool()>& keep_going) const;

 private:
  std::string key_of(std::uint64_t digest, Engine engine) const;
  Survey survey_points(Engine in_place_of_auto, std::vector<EngineChoice>& choices, int workers,
                       const std::function<void(double done)>& progress) const;

  SweepPlan plan_;
  const Catalog* catalog_;
  std::uint64_t program_;
  mutable std::mutex hdf5_;
};

}  // namespace fabricsim
