#include "models/workloads/transformers/serving_replay.hpp"

#include <array>
#include <tuple>

#include "models/analytic/flow_form.hpp"
#include "models/operations/operation_loop.hpp"
#include "models/records.hpp"

namespace fabricsim {
namespace {

// In the order of Serving::Subject.
constexpr auto kPartOfSubject = std::to_array<std::string_view>(
    {"request", "kv_cache", "control", "control", "control", "response", "response"});

constexpr Bytes kShortMessage = 1_KiB;

class ServingLoop final : public OperationLoop {
 public:
  ServingLoop(const Job& job, const std::optional<Costs>& given)
      : OperationLoop(std::array<const PlacedJob*, 1>{&job}, 0),
        job_(job),
        heeds_given_(given.has_value()),
        costs_(given.value_or(Costs())),
        timer_(job.platform(), costs_) {
    replay_.calls.resize(job.operations().size());
    for (RankId rank = 0; rank < job.hosts().size(); ++rank) seat(0, rank, job.program(rank));
  }

  ServingReplay finish() {
    if (!run(to_time(kLongestJob))) check_fits_clock(in_seconds(next_time()));
    Outcome outcome;
    logs()[0].report(outcome);
    replay_.estimate.alpha_beta = outcome.jobs[0].end - job_.start();
    for (const auto& link :
         {timer_.total().scale_out, timer_.total().scale_up, short_timer_.total().scale_out}) {
      if (link) note_link(replay_.estimate, *link);
    }
    for (const auto& [key, flow] : sent_)
      replay_.flows[std::string(std::get<0>(key))].push_back(flow);
    return std::move(replay_);
  }

 private:
  void begin(const Call& call) override {
    const auto& exchange = static_cast<const PlannedExchange&>(*call.operation->exchange);
    ++replay_.calls[call.operation->index];
    end_at(now() + (heeds_given_ ? exchange.formula : exchange.form).whole, 0, *call.operation);
  }

  void carry(const Send& send) override {
    const RankId peer = send.message.peer;
    const HostId from = job_.hosts()[send.sender];
    const HostId to = job_.hosts()[peer];
    const auto subject = static_cast<std::size_t>(Serving::subject_of(send.message.tag));
    const FlowDemand flow{send.sender, peer, 0, send.size};
    const auto [known, is_new] =
        sent_.try_emplace({kPartOfSubject[subject], send.sender, peer}, flow);
    is_new ? require_path(job_.platform(), from, to) : known->second += flow;

    // Connections take turns at a port, so a short message waits only for the long ones on its own.
    FlowTimer& timer = send.size < kShortMessage ? short_timer_ : timer_;
    const auto [arrival, acknowledged] = timer.add({from, to, send.size, now()});
    Time& latest = arrivals_[{send.sender, peer}];
    latest = std::max({latest, now(), to_time(arrival)});
    deliver_at(latest, std::max(latest, to_time(acknowledged)), send);
  }

  const Job& job_;
  bool heeds_given_;
  Costs costs_;
  FlowTimer timer_;
  FlowTimer short_timer_{job_.platform(), costs_};
  std::map<std::tuple<std::string_view, RankId, RankId>, FlowDemand> sent_;
  std::map<std::pair<RankId, RankId>, Time> arrivals_;
  ServingReplay replay_;
};

}  // namespace

ServingReplay replay_serving(const Job& job, const std::optional<Costs>& given) {
  return ServingLoop(job, given).finish();
}

}  // namespace fabricsim
