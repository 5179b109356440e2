// One step of a job as a list of tasks. Its ranks form stages of equal width, and all the ranks of
// a stage do the same tasks.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "models/workloads/scripts/exchange.hpp"

namespace fabricsim {

struct ScriptTask {
  enum class Kind : std::uint8_t {
    kCompute,
    kJoin,  // an exchange that holds the rank until it is done
    kSend,  // these two are the ends of a StageTransfer, and share a number
    kReceive,
    kLaunch,  // an exchange that runs beside the tasks that follow, after those launched before it
    kAwait    // holds the rank until the launch of the same number is done
  };

  Kind kind;
  std::uint32_t number;  // launches are numbered in their order
  std::string_view name;
  const Exchange* exchange = nullptr;
  Time duration;
  bool uneven = false;  // whether a rank's load scales the duration

  Time duration_at(double load) const { return uneven ? duration.scaled(load) : duration; }
};

struct Script {
  std::uint32_t width = 0;  // ranks in a stage
  std::vector<std::vector<ScriptTask>> stages;
  std::vector<std::unique_ptr<Exchange>> exchanges;
  std::vector<double> loads{1};  // of the ranks of a stage, repeating; their mean is 1
  std::uint32_t numbers = 0;     // given out so far

  // Each adds a task to the last stage. A name outlives the run.
  void compute(std::string_view name, Time duration, bool uneven = false);

  void join(const Exchange& exchange) { add(ScriptTask::Kind::kJoin, exchange, numbers++); }

  void add(ScriptTask::Kind kind, const Exchange& exchange, std::uint32_t number) {
    stages.back().push_back({kind, number, exchange.name(), &exchange});
  }

  template <class Kind, class... Arguments>
  const Exchange& make(Arguments&&... arguments) {
    return *exchanges.emplace_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...));
  }

  std::unique_ptr<RankProgram> program(RankId rank, Time start) const;

  // If every exchange takes the time of its form, and if every one takes none.
  Time alpha_beta_time() const;
  Time time_without_network() const;

  // The mean over all ranks, and the same if every rank had the heaviest load.
  Time mean_compute() const;
  Time mean_compute_of_busiest() const;

  // Of each part, the time that it adds to the critical path of all rounds of a completed job.
  std::map<std::string, Time> exposed(const Outcome& outcome, std::uint32_t job) const;
};

}  // namespace fabricsim
