// One rank's way through its script.
#include <deque>

#include "models/workloads/scripts/script.hpp"

namespace fabricsim {
namespace {

class ScriptProgram final : public StepProgram {
 public:
  ScriptProgram(const Script& script, RankId rank, Time start)
      : script_(&script), tasks_(script.stages[rank / script.width]), rank_(rank), start_(start) {}

 private:
  void begin() override {
    at(start_, [this] { carry_on(); });
  }

  void carry_on() {
    while (!tasks_.empty()) {
      const ScriptTask& task = tasks_.front();
      tasks_ = tasks_.subspan(1);
      if (holds_rank(task)) return;
    }
    host().finish();
  }

  bool holds_rank(const ScriptTask& task) {
    held_since_ = host().now();
    switch (task.kind) {
      case ScriptTask::Kind::kCompute:
        at(held_since_ + task.duration_at(script_->loads[rank_ % script_->loads.size()]),
           [this, &task] { release(task); });
        return true;
      case ScriptTask::Kind::kLaunch:
        launched_.push_back(&task);
        if (launched_.size() == 1) run_launched();
        return false;
      case ScriptTask::Kind::kAwait:
        if (launched_.empty() || launched_.front()->number > task.number) return false;
        awaiting_ = &task;
        return true;
      default:
        run(activity(task), [this] { carry_on(); });
        return true;
    }
  }

  void run_launched() {
    run(activity(*launched_.front()), [this] {
      const std::uint32_t done = launched_.front()->number;
      launched_.pop_front();
      if (!launched_.empty()) run_launched();
      if (awaiting_ != nullptr && awaiting_->number == done) {
        release(*std::exchange(awaiting_, nullptr));
      }
    });
  }

  void release(const ScriptTask& task) {
    host().record(task.name, id(task), 0_B, held_since_);
    carry_on();
  }

  std::uint32_t id(const ScriptTask& task) const {
    return task.number * script_->width +
           (task.exchange != nullptr ? task.exchange->group_of(rank_) : 0);
  }

  Activity activity(const ScriptTask& task) const {
    Activity activity = task.exchange->activity(rank_);
    activity.name = task.name;
    activity.id = id(task);
    return activity;
  }

  const Script* script_;
  std::span<const ScriptTask> tasks_;  // that remain
  RankId rank_;
  Time start_;
  Time held_since_;
  std::deque<const ScriptTask*> launched_;  // and not yet done; the first is running
  const ScriptTask* awaiting_ = nullptr;
};

}  // namespace

std::unique_ptr<RankProgram> Script::program(RankId rank, Time start) const {
  return std::make_unique<ScriptProgram>(*this, rank, start);
}

}  // namespace fabricsim
