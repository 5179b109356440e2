#include "models/workloads/scripts/script.hpp"

#include <algorithm>
#include <cmath>

namespace fabricsim {
namespace {

using TaskKind = ScriptTask::Kind;

// Follows the most loaded rank of each stage. Times are whole picoseconds in a double, which cannot
// overflow.
class Rehearsal {
 public:
  Rehearsal(const Script& script, bool with_network)
      : load_(std::ranges::max(script.loads)),
        with_network_(with_network),
        done_at_(script.numbers, NAN) {
    for (const auto& tasks : script.stages) stages_.push_back({tasks});
  }

  Time time() {
    for (bool moved = true; moved;) {
      moved = false;
      for (Stage& stage : stages_) {
        for (; !stage.tasks.empty() && perform(stage); moved = true) {
          stage.tasks = stage.tasks.subspan(1);
        }
      }
    }
    const double end = std::ranges::max(stages_, {}, &Stage::clock).clock;
    check_fits_clock(end / (1_s).real());
    return Time::nearest(end);
  }

 private:
  struct Stage {
    std::span<const ScriptTask> tasks;
    double clock = 0;
    double launches_end = 0;
  };

  // False if it must wait for another stage.
  bool perform(Stage& stage) {
    const ScriptTask& task = stage.tasks.front();
    const double form =
        task.exchange != nullptr && with_network_ ? task.exchange->form().alpha_beta.real() : 0;
    double& done = done_at_[task.number];
    switch (task.kind) {
      case TaskKind::kCompute:
        stage.clock += task.duration_at(load_).real();
        break;
      case TaskKind::kJoin:
      case TaskKind::kSend:
        done = stage.clock += form;
        break;
      case TaskKind::kReceive:
        if (std::isnan(done)) return false;
        stage.clock = std::max(stage.clock, done + form);
        break;
      case TaskKind::kLaunch:
        done = stage.launches_end = std::max(stage.launches_end, stage.clock) + form;
        break;
      case TaskKind::kAwait:
        stage.clock = std::max(stage.clock, done);
        break;
    }
    return true;
  }

  double load_;
  bool with_network_;
  std::vector<double> done_at_;  // by number
  std::vector<Stage> stages_;
};

Time mean_compute_with(const Script& script, double load) {
  double sum = 0;
  for (const auto& tasks : script.stages) {
    for (const ScriptTask& task : tasks) sum += task.duration_at(load).real();
  }
  return Time::nearest(sum / static_cast<double>(script.stages.size()));
}

}  // namespace

void Script::compute(std::string_view name, Time duration, bool uneven) {
  if (duration == Time()) return;
  stages.back().push_back({TaskKind::kCompute, numbers++, name, nullptr, duration, uneven});
}

Time Script::alpha_beta_time() const { return Rehearsal(*this, true).time(); }

Time Script::time_without_network() const { return Rehearsal(*this, false).time(); }

Time Script::mean_compute() const { return mean_compute_with(*this, 1); }

Time Script::mean_compute_of_busiest() const {
  return mean_compute_with(*this, std::ranges::max(loads));
}

}  // namespace fabricsim
