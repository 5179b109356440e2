// The list of calls that AICB replays on a real cluster. It has one table, or one for each pipeline
// stage, below a title such as "[rank0 ~ rank127]" or "[ pp_stage1: [rank2, rank3] ]".
#include <algorithm>

#include <fmt/core.h>

#include "models/workloads/traces/aicb.hpp"
#include "sim/text/table_reader.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

struct AicbCall {
  Task op;
  std::int64_t line;
  std::string group;
  std::optional<std::int64_t> members;
  std::int64_t count;
  int stages_away = 0;  // of a transfer's peer
};

struct AicbStage {
  std::int64_t last_line = 0;
  std::vector<AicbCall> calls;
};

struct AicbLayout {
  std::optional<std::int64_t> ranks;
  std::vector<AicbStage> stages{1};
};

AicbLayout read_titles(TextFile file) {
  AicbLayout layout;
  while (const auto line = file.next_line()) {
    const std::string text = lower_case(*line);
    const std::size_t first = text.find("[rank");
    if (first == std::string::npos) {
      const bool is_blank = text.find_first_not_of(",;\"\t ") == std::string::npos;
      if (!is_blank && !text.starts_with('#')) layout.stages.back().last_line = file.line();
      continue;
    }
    const auto rank_at = [&](std::size_t at) {
      const std::string number = text.substr(at + 4, text.find_first_of(",;~]", at) - at - 4);
      return file.to_integer(trimmed(number), "a rank", 0, kMostHosts);
    };
    const std::int64_t before = layout.ranks.value_or(0);
    if (layout.ranks) layout.stages.emplace_back();
    layout.ranks = 1 + rank_at(text.rfind("rank", text.find(']', first)));
    if (rank_at(first + 1) != before ||
        (*layout.ranks - before) * std::ssize(layout.stages) != layout.ranks) {
      throw file.error("the stages must take equal runs of ranks, in order from rank0");
    }
  }
  return layout;
}

// "CommType.all_reduce" is "all_reduce".
std::string enumerator(const std::string& cell) {
  return lower_case(cell.substr(cell.rfind('.') + 1));
}

AicbPart part_of(const std::string& group) {
  if (group == "tp_group") return kTensorPart;
  if (group == "pp_group") return kPipelinePart;
  return is_among(group, "ep_group ep_tp_group") ? kExpertPart : kDataPart;
}

void read_calls(TextFile& file, AicbStage& stage, Schedule& trace, bool has_stages) {
  const std::map<std::string, Operation> by_name{
      {"all_reduce", Operation::kAllReduce},
      {"all_gather", Operation::kAllGather},
      {"all_gather_into_tensor", Operation::kAllGather},
      {"reduce_scatter", Operation::kReduceScatter},
      {"reduce_scatter_tensor", Operation::kReduceScatter},
      {"all_to_all", Operation::kAllToAll},
      {"broadcast", Operation::kBroadcast},
      {"reduce", Operation::kReduce},
      {"barrier", Operation::kBarrier}};

  enum Column : std::uint8_t { kType, kGroup, kSize, kGroupSize, kCount, kAdditional };

  constexpr auto kOptional = TableColumn::kOptional;
  static constexpr TableColumn kColumns[] = {{"comm_type"},        {"comm_group"},
                                             {"msg_size"},         {"comm_group_size", kOptional},
                                             {"count", kOptional}, {"additional", kOptional}};
  TableReader csv(file, kColumns);
  const auto number = [&](Column column, int least, std::int64_t most) {
    const std::string cell = lower_case(csv.cell(column));
    return cell.empty() || cell == "none"
               ? std::nullopt
               : std::optional(file.to_integer(cell, kColumns[column].names, least, most));
  };
  while (file.line() < stage.last_line && csv.next_row()) {
    const std::string type = enumerator(csv.cell(kType));
    const std::string group = enumerator(csv.cell(kGroup));
    const bool is_transfer = type == "isend" || type == "irecv";
    if (type == "epoch_end") continue;
    if (type == "computation" || (is_transfer && !has_stages)) {
      trace.note(fmt::format("{} rows, ignored because they give no {}", type,
                             is_transfer ? "order between stages" : "time"));
      continue;
    }
    if (group == "embedding_group") {
      trace.note("rows of embedding_group, ignored because AICB forms no such group");
      continue;
    }
    const Bytes size(file.to_integer(csv.cell(kSize), "msg_size", 0, kLargestTask.count()));
    AicbCall call{{.part = is_transfer ? kPipelinePart : part_of(group),
                   .size = type == "barrier" ? 0_B : size,
                   .name = fmt::format("line {}", file.line())},
                  file.line(),
                  group,
                  std::nullopt,
                  number(kCount, 0, kMostTasks).value_or(1)};
    if (is_transfer) {
      const std::string way = lower_case(csv.cell(kAdditional));
      if (!is_among(way, "send_next send_prev recv_next recv_prev")) {
        throw file.error("'additional' must be send_next, send_prev, recv_next or recv_prev");
      }
      call.op.kind = type == "isend" ? Task::Kind::kSend : Task::Kind::kReceive;
      call.stages_away = way.ends_with("next") ? 1 : -1;
    } else {
      if (!by_name.contains(type)) throw file.error(fmt::format("'{:.40}' is no comm_type", type));
      call.op.operation = by_name.at(type);
      call.members = number(kGroupSize, 1, kMostHosts);
    }
    // Megatron's exchange with the next stage is one call, whose receive AICB lists first.
    const bool overtakes = type == "isend" && call.stages_away == 1 && !stage.calls.empty() &&
                           stage.calls.back().stages_away == 1 &&
                           stage.calls.back().op.kind == Task::Kind::kReceive;
    stage.calls.insert(stage.calls.end() - (overtakes ? 1 : 0), std::move(call));
  }
}

// Megatron's order: tensor-parallel ranks are neighbours, then come experts, replicas and stages.
// A group whose size no row gives takes all the ranks that the others leave it.
std::map<std::string, RankStride> groups_of(const std::vector<AicbStage>& stages, Schedule& trace) {
  std::map<std::string, std::optional<std::int64_t>> sizes;
  for (const AicbStage& stage : stages) {
    for (const AicbCall& call : stage.calls) {
      if (call.stages_away == 0 && !sizes[call.group]) sizes[call.group] = call.members;
    }
  }
  const auto given = [&](const std::string& group) {
    return sizes.contains(group) ? sizes[group].value_or(1) : 1;
  };
  const auto size_of = [&](const std::string& group, std::int64_t left) {
    if (!sizes.contains(group) || sizes[group]) return given(group);
    left = std::max<std::int64_t>(1, left);
    trace.note(fmt::format("ranks taken to be in each {}, whose size no row gives", group), left);
    return left;
  };
  const std::int64_t stage = trace.ranks / std::max(std::ssize(stages), given("pp_group"));
  const std::int64_t tensor = size_of("tp_group", stage / given("dp_group"));
  const std::int64_t data = size_of("dp_group", stage / tensor);
  const std::int64_t expert = size_of("ep_group", stage / tensor);
  const std::int64_t apart = stages.size() > 1 ? stage : tensor * data;
  return {{"all", {1, trace.ranks}},
          {"tp_group", {1, tensor}},
          {"ep_tp_group", {1, size_of("ep_tp_group", tensor * expert)}},
          {"dp_group", {tensor, data}},
          {"ep_group", {tensor, expert, true}},
          {"ep_dp_group", {tensor * expert, size_of("ep_dp_group", stage / tensor / expert)}},
          {"pp_group", {apart, size_of("pp_group", trace.ranks / apart)}}};
}

}  // namespace

Schedule read_aicb_csv(TextFile& file, RanksOffered offered) {
  auto [ranks, stages] = read_titles(file);
  AicbTrace out(file.path(), ranks, offered);
  Schedule& trace = out.trace;
  if (trace.ranks % stages.size() != 0) {
    throw trace.error(
        fmt::format("{} ranks do not divide into {} stages", trace.ranks, stages.size()));
  }
  for (AicbStage& stage : stages) read_calls(file, stage, trace, stages.size() > 1);
  const std::map<std::string, RankStride> groups = groups_of(stages, trace);
  const std::int64_t width = trace.ranks / std::ssize(stages);

  const auto add = [&](const AicbCall& call, std::optional<TaskId> last) -> std::optional<TaskId> {
    const auto refuse = [&](const std::string& cause) {
      throw error_at(file.path(), call.line, cause);
    };
    if (call.stages_away != 0) {
      Task transfer = call.op;
      transfer.peer = out.rank + call.stages_away * width;
      if (transfer.peer < trace.ranks) return out.add(transfer, last);
      trace.note("transfers past the first or last stage, skipped as AICB skips them");
      return last;
    }
    if (!groups.contains(call.group)) refuse(fmt::format("'{:.40}' is no comm_group", call.group));
    RankStride group = groups.at(call.group);
    group.size = call.members.value_or(group.size);
    if (trace.ranks % (group.stride * group.size) != 0) {
      refuse(fmt::format("{} ranks do not divide into groups of {} that lie {} apart", trace.ranks,
                         group.size, group.stride));
    }
    const std::optional<TaskId> added = out.add_collective(call.op, group, last);
    return added ? added : last;
  };
  if (stages.size() > 1) trace.graphs.resize(trace.ranks);
  for (; out.rank < trace.graphs.size(); ++out.rank) {
    std::optional<TaskId> last;
    for (const AicbCall& call : stages[out.rank / width].calls) {
      for (std::int64_t again = 0; again < call.count; ++again) last = add(call, last);
    }
  }
  return std::move(trace);
}

}  // namespace fabricsim
