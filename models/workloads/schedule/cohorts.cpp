// Finds the ranks of a schedule that keep in step; see PlacedJob::cohort.
#include <algorithm>
#include <map>
#include <numeric>

#include "models/workloads/schedule/schedule_plan.hpp"

namespace fabricsim {
namespace {

using RankGroups = std::vector<std::vector<RankId>>;

// Whether each group is made of whole blocks of `size` consecutive ranks.
bool holds_whole_blocks(const RankGroups& groups, std::uint32_t size) {
  return std::ranges::all_of(groups, [&](const std::vector<RankId>& ranks) {
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      const RankId first = ranks[place - place % size];
      if (first % size != 0 || ranks[place] != first + place % size) return false;
    }
    return ranks.size() % size == 0;
  });
}

// Whether the groups come in runs of `size`, each with one rank from each of the same blocks.
bool lie_abreast(const RankGroups& groups, std::uint32_t size) {
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const auto shifted = [&](RankId own, RankId first) {
      return first % size == 0 && own == first + index % size;
    };
    if (!std::ranges::equal(groups[index], groups[index - index % size], shifted)) return false;
  }
  return groups.size() % size == 0;
}

}  // namespace

// The candidates are the groups that most often hold their ranks up. Each message may part those
// ranks, so they must meet at least as often.
void SchedulePlan::find_cohorts() {
  std::uint32_t size = schedule_.width();
  for (const TaskGraph& graph : schedule_.graphs) {
    std::map<std::uint32_t, std::int64_t> meetings;  // by communicator
    std::int64_t messages = 0;
    for (const Task& task : graph.tasks) {
      if (task.kind == Task::Kind::kReceive) messages += task.runs;
      if (task.kind != Task::Kind::kCollective || task.stream != Task::kNoStream) continue;
      if (operations_of(task.call)[0].exchange->synchronises)
        meetings[task.communicator] += task.runs;
    }
    const auto busiest =
        std::ranges::max_element(meetings, {}, [](const auto& entry) { return entry.second; });
    if (busiest == meetings.end() || busiest->second < messages) return;
    const RankGroups& groups = schedule_.communicators[busiest->first].groups;
    size = std::gcd<std::uint32_t, std::uint32_t>(size, groups[0].size());
    if (!holds_whole_blocks(groups, size)) return;
  }
  const std::vector<double>& loads = schedule_.loads;
  for (RankId rank = 0; rank < schedule_.ranks; ++rank) {
    if (loads[rank % loads.size()] != loads[(rank - rank % size) % loads.size()]) return;
  }
  std::vector<std::uint32_t> abreast;  // by communicator
  for (const Communicator& communicator : schedule_.communicators) {
    abreast.push_back(holds_whole_blocks(communicator.groups, size) ? 1 : size);
    if (abreast.back() > 1 && !lie_abreast(communicator.groups, size)) return;
  }
  cohort_ = size;
  for (GroupOperation& operation : operations_) {
    operation.abreast = abreast[schedule_.calls[call_of(operation)].communicator];
  }
}

}  // namespace fabricsim
