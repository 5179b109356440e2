#include "models/workloads/traces/trace.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include <fmt/core.h>

#include "models/workloads/collective.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

std::size_t slot_of(OpId op, OpEvent event) {
  return 2 * std::size_t{op} + (event == OpEvent::kEnd ? 1 : 0);
}

std::string work_of(const TraceOp& op) {
  const std::string peer =
      op.peer == TraceOp::kAnyRank ? "any rank" : fmt::format("rank {}", op.peer);
  switch (op.kind) {
    case TraceOp::Kind::kSend:
      return fmt::format("send of {} to {}", readable(op.size), peer);
    case TraceOp::Kind::kReceive:
      return fmt::format("receive of {} from {}", readable(op.size), peer);
    case TraceOp::Kind::kCollective:
      return fmt::format("{} of {}", name_of(op.operation), readable(op.size));
    default:
      return op.duration > Time() ? "computation" : "step";
  }
}

}  // namespace

OpId RankTrace::add(TraceOp op) {
  ops.push_back(std::move(op));
  return static_cast<OpId>(ops.size() - 1);
}

void RankTrace::require(OpId later, OpId earlier, OpEvent event) {
  edges_.push_back({earlier, event, later});
}

void RankTrace::index() {
  std::ranges::stable_sort(edges_, {},
                           [](const Edge& edge) { return slot_of(edge.earlier, edge.event); });
  first_edge_.assign(2 * ops.size() + 1, 0);
  predecessors_.assign(ops.size(), 0);
  for (const Edge& edge : edges_) {
    ++first_edge_[slot_of(edge.earlier, edge.event) + 1];
    ++predecessors_[edge.later];
  }
  std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());
  roots_.clear();
  for (OpId op = 0; op < ops.size(); ++op) {
    if (predecessors_[op] == 0) roots_.push_back(op);
  }
}

std::span<const RankTrace::Edge> RankTrace::after(OpId op, OpEvent event) const {
  const std::size_t slot = slot_of(op, event);
  return edges().subspan(first_edge_[slot], first_edge_[slot + 1] - first_edge_[slot]);
}

std::vector<OpId> RankTrace::order() const {
  std::vector<std::uint32_t> unmet = predecessors_;
  std::priority_queue<OpId, std::vector<OpId>, std::greater<>> ready(roots_.begin(), roots_.end());
  std::vector<OpId> order;
  while (!ready.empty()) {
    const OpId op = order.emplace_back(ready.top());
    ready.pop();
    for (const OpEvent event : {OpEvent::kStart, OpEvent::kEnd}) {
      for (const Edge& edge : after(op, event)) {
        if (--unmet[edge.later] == 0) ready.push(edge.later);
      }
    }
  }
  return order;
}

OpId Trace::add(RankId rank, TraceOp op) {
  if (++op_count > kMostTraceOps) {
    throw error(fmt::format("there are more than {} operations, which is the limit; shorten it",
                            kMostTraceOps));
  }
  if (op.size < 0_B || op.size > kLargestTraceOp) {
    throw error(fmt::format("{} of rank {} must have a size from 0 to {}", op.name, rank,
                            exact_text(kLargestTraceOp)));
  }
  return by_rank[rank].add(std::move(op));
}

void Trace::note(std::string_view what, std::int64_t count) {
  if (count == 0) return;
  const auto known =
      std::ranges::find_if(repairs, [&](const auto& repair) { return repair.first == what; });
  (known != repairs.end() ? *known : repairs.emplace_back(what, 0)).second += count;
}

std::vector<std::string> Trace::notes() const {
  std::vector<std::string> notes;
  notes.reserve(repairs.size());
  for (const auto& [what, count] : repairs) {
    notes.push_back(fmt::format("{}: {}: {}.", file_name(path), what, count));
  }
  return notes;
}

std::string Trace::describe(RankId rank, OpId op) const {
  const TraceOp& described = of(rank).ops[op];
  return fmt::format("rank {}'s {} ({})", rank, work_of(described), described.name);
}

InputError Trace::error(std::string_view cause) const {
  return InputError(fmt::format("{}: {}", path, cause));
}

}  // namespace fabricsim
