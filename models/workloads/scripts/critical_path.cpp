// Walks back from the rank that finished last. An exchange is charged only from when its last rank
// arrived, and the walk goes on with that rank, so waiting for a slow peer is not communication.
#include <algorithm>
#include <unordered_map>

#include "models/records.hpp"
#include "models/workloads/scripts/script.hpp"

namespace fabricsim {
namespace {

class CriticalPath {
 public:
  CriticalPath(const Script& script, const Outcome& outcome, std::uint32_t job)
      : held_by_(script.width * script.stages.size()) {
    for (const auto& tasks : script.stages) {
      for (const ScriptTask& task : tasks) tasks_.try_emplace(task.name, &task);
    }
    for (const OperationRecord& record : outcome.operations) {
      if (record.job == job) add(record);
    }
  }

  std::map<std::string, Time> exposed() const {
    std::map<std::string, Time> by_part;
    if (last_ == nullptr) return by_part;
    RankId rank = last_->rank;
    Time now = last_->end;
    while (const OperationRecord* holder = holder_before(rank, now)) {
      const ScriptTask& task = *tasks_.at(holder->name);
      const OperationRecord* cause = holder;
      if (task.exchange != nullptr && task.kind != ScriptTask::Kind::kSend) {
        const OperationRecord* latest = last_to_begin_.at(holder->operation);
        if (holder->begin < latest->begin && latest->begin < now) cause = latest;
      }
      if (task.exchange != nullptr) by_part[task.exchange->part()] += now - cause->begin;
      rank = cause->rank;
      now = cause->begin;
    }
    return by_part;
  }

 private:
  void add(const OperationRecord& record) {
    const ScriptTask::Kind kind = tasks_.at(record.name)->kind;
    if (last_ == nullptr || record.end > last_->end) last_ = &record;
    if (kind != ScriptTask::Kind::kLaunch) held_by_[record.rank].push_back(&record);
    if (kind == ScriptTask::Kind::kCompute || kind == ScriptTask::Kind::kAwait) return;
    const OperationRecord*& latest = last_to_begin_[record.operation];
    if (latest == nullptr || record.begin > latest->begin) latest = &record;
  }

  const OperationRecord* holder_before(RankId rank, Time time) const {
    const auto after = std::ranges::lower_bound(held_by_[rank], time, {}, &OperationRecord::begin);
    return after == held_by_[rank].begin() ? nullptr : *(after - 1);
  }

  std::unordered_map<std::string_view, const ScriptTask*> tasks_;  // one of each name
  std::vector<std::vector<const OperationRecord*>> held_by_;       // of each rank, in order
  std::unordered_map<std::uint32_t, const OperationRecord*> last_to_begin_;  // by operation
  const OperationRecord* last_ = nullptr;
};

}  // namespace

std::map<std::string, Time> Script::exposed(const Outcome& outcome, std::uint32_t job) const {
  return CriticalPath(*this, outcome, job).exposed();
}

}  // namespace fabricsim
