#include <fmt/core.h>

#include "models/workloads/traces/aicb.hpp"
#include "sim/model.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

AicbTrace::AicbTrace(const std::string& path, std::optional<std::int64_t> declared,
                     RanksOffered offered)
    : trace{.path = path, .ranks = offered.count, .graphs = std::vector<TaskGraph>(1)} {
  trace.parts = {"tensor", "data", "pipeline", "expert"};
  if (!declared || *declared == offered.count) return;
  if (offered.chosen) {
    trace.note(fmt::format("ranks that run it, in place of the file's {}", *declared), trace.ranks);
  } else {
    trace.ranks = *declared;
  }
}

TaskId AicbTrace::add(Task op, std::optional<TaskId> earlier) {
  const TaskId id = trace.add(rank, std::move(op));
  if (earlier) trace.graphs[rank].require(id, *earlier);
  return id;
}

std::optional<TaskId> AicbTrace::add_collective(Task op, RankStride group,
                                                std::optional<TaskId> earlier) {
  if (group.size == 1 || (op.size == 0_B && op.operation != Operation::kBarrier)) {
    trace.note("collectives of no bytes or on one rank, skipped");
    return std::nullopt;
  }
  const RankId first = rank - rank / group.stride % group.size * group.stride;
  const auto [entry, is_new] = communicators_.try_emplace({group, first}, communicators_.size());
  if (is_new) {
    // Ranks that run one list share a communicator of all such groups.
    Communicator all = Communicator::strided(0, trace.ranks, group.stride, group.size);
    if (trace.width() == 1) std::erase_if(all.groups, [&](auto& one) { return one[0] != first; });
    trace.add(std::move(all));
  }
  op.kind = Task::Kind::kCollective;
  op.communicator = entry->second;
  return add(std::move(op), earlier);
}

class AicbFormat final : public TraceFormat {
 public:
  Schedule read(const std::string& path, RanksOffered offered) const override {
    constexpr std::size_t kHead = 4096;
    TextFile file(path);
    const bool is_csv =
        lower_case(file.text().substr(0, kHead)).find("comm_type") != std::string::npos;
    Schedule trace = is_csv ? read_aicb_csv(file, offered) : read_aicb_text(file, offered);
    if (trace.task_count == 0) throw file.error("there is nothing to run; add a row");
    return trace;
  }
};

template std::unique_ptr<TraceFormat> create<TraceFormat, AicbFormat>();

}  // namespace fabricsim
