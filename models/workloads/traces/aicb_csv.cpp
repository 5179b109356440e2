// The list of calls that AICB replays on a real cluster, below a line "[rank0 ~ rank127]".
#include <algorithm>

#include <fmt/core.h>

#include "models/workloads/traces/aicb.hpp"
#include "sim/text/csv_file.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

struct AicbCall {
  TraceOp op;
  std::string group;
  std::int64_t members;
  std::int64_t count;
};

std::optional<std::int64_t> ranks_in_title(const TextFile& file) {
  const std::string head = lower_case(file.text().substr(0, 4096));
  const std::size_t start = head.find("[rank");
  if (start > head.find("comm_type")) return std::nullopt;
  const std::string_view title =
      std::string_view(head).substr(start, head.find(']', start) - start);
  return 1 + file.to_integer(title.substr(title.rfind("rank") + 4), "the last rank", 0, kMostHosts);
}

// "CommType.all_reduce" is "all_reduce".
std::string enumerator(const std::string& cell) {
  return lower_case(cell.substr(cell.rfind('.') + 1));
}

std::vector<AicbCall> read_aicb_calls(TextFile& file, Trace& trace) {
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
  CsvFile csv(file, {"comm_type", "comm_group", "comm_group_size", "msg_size"});
  std::vector<AicbCall> calls;
  while (csv.next_row()) {
    const std::string type = enumerator(csv.cell("comm_type"));
    if (type == "epoch_end") continue;
    if (type == "computation" || type == "isend" || type == "irecv") {
      trace.note(fmt::format("{} rows, ignored because they give no {}", type,
                             type == "computation" ? "time" : "order between stages"));
      continue;
    }
    if (!by_name.contains(type)) throw file.error(fmt::format("'{:.40}' is no comm_type", type));
    const Bytes size(file.to_integer(csv.cell("msg_size"), "msg_size", 0, kLargestTraceOp.count()));
    const std::string count = csv.cell("count");
    calls.push_back({{.operation = by_name.at(type),
                      .size = type == "barrier" ? 0_B : size,
                      .name = std::to_string(file.line())},
                     enumerator(csv.cell("comm_group")),
                     file.to_integer(csv.cell("comm_group_size"), "comm_group_size", 1, kMostHosts),
                     count.empty() ? 1 : file.to_integer(count, "count", 0, kMostTraceOps)});
  }
  return calls;
}

// Megatron's order: tensor-parallel ranks are neighbours, then come experts, replicas and stages.
std::map<std::string, std::int64_t> strides_of(const std::vector<AicbCall>& calls) {
  const auto size_of = [&](std::string_view group) {
    const auto found = std::ranges::find(calls, group, &AicbCall::group);
    return found == calls.end() ? 1 : found->members;
  };
  const std::int64_t tensor = size_of("tp_group");
  return {{"all", 1},
          {"tp_group", 1},
          {"ep_tp_group", 1},
          {"dp_group", tensor},
          {"ep_group", tensor},
          {"ep_dp_group", tensor * size_of("ep_group")},
          {"pp_group", tensor * size_of("dp_group")}};
}

}  // namespace

Trace read_aicb_csv(TextFile& file, RanksOffered offered) {
  AicbTrace out(file.path(), ranks_in_title(file), offered);
  const std::vector<AicbCall> calls = read_aicb_calls(file, out.trace);
  const std::map<std::string, std::int64_t> strides = strides_of(calls);
  std::optional<OpId> last;
  for (const auto& [op, group, members, count] : calls) {
    const auto refuse = [&, &place = op.name](const std::string& cause) {
      throw InputError(fmt::format("{}:{}: {}", file.path(), place, cause));
    };
    if (!strides.contains(group)) refuse(fmt::format("'{:.40}' is no comm_group", group));
    const std::int64_t stride = strides.at(group);
    if (out.trace.ranks % (stride * members) != 0) {
      refuse(fmt::format("{} ranks do not divide into groups of {} that lie {} apart",
                         out.trace.ranks, members, stride));
    }
    for (std::int64_t again = 0; again < count; ++again) {
      TraceOp named = op;
      named.name.insert(0, "line ");
      if (const auto added =
              out.add_collective(named, {stride, members, group == "ep_group"}, last))
        last = added;
    }
  }
  return std::move(out.trace);
}

}  // namespace fabricsim
