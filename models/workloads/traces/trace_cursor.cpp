#include "models/workloads/traces/trace_cursor.hpp"

#include <algorithm>

namespace fabricsim {

TraceCursor::TraceCursor(const RankTrace& trace) : trace_(&trace) {
  for (const OpId root : trace.roots()) ready_.push_back({root});
}

std::optional<TraceCursor::Ready> TraceCursor::take() {
  if (taken_ < ready_.size()) return ready_[taken_++];
  ready_.clear();
  taken_ = 0;
  return std::nullopt;
}

void TraceCursor::pass(OpId op, OpEvent event, Time time) {
  if (trace_->ops[op].kind == TraceOp::Kind::kMultishot) return;
  for (const RankTrace::Edge& edge : trace_->after(op, event)) signal(edge.later, time);
}

void TraceCursor::signal(OpId op, Time time) {
  const TraceOp& waiting = trace_->ops[op];
  const std::uint32_t predecessors = trace_->predecessors(op);
  Tally tally{1, time};
  if (predecessors > 1) {
    Tally& kept = tallies_[op];
    tally = kept = {kept.count + 1, std::max(kept.latest, time)};
    if (tally.count == predecessors) tallies_.erase(op);
  }
  if (tally.count == (waiting.quorum > 0 ? waiting.quorum : predecessors)) {
    ready_.push_back({op, tally.latest});
  }
  if (waiting.kind != TraceOp::Kind::kMultishot) return;
  const std::span<const RankTrace::Edge> targets = trace_->after(op, OpEvent::kEnd);
  if (tally.count <= targets.size()) signal(targets[tally.count - 1].later, time);
}

Time TraceCursor::take_turn(const TraceOp& computation, Time ready) {
  if (computation.unit == TraceOp::kNoUnit) return ready;
  Time& free_at = unit_free_at_[computation.unit];
  const Time start = std::max(ready, free_at);
  free_at = start + computation.duration;
  check_fits_clock(in_seconds(free_at));
  return start;
}

}  // namespace fabricsim
