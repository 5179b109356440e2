#include "models/workloads/jobs/flow_list.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "models/analytic/flow_form.hpp"
#include "models/analytic/lower_bound.hpp"

namespace fabricsim {
namespace {

class FlowSender final : public RankProgram {
 public:
  FlowSender(std::span<const ListedFlow> flows, std::span<const std::uint32_t> own, Time origin,
             int rounds)
      : flows_(flows), own_(own), unsent_(own), origin_(origin), rounds_(rounds) {}

  void start(Host& host) override {
    host_ = &host;
    carry_on();
  }

  void received(const Message& /*message*/) override {}

  void acknowledged(const Message& message) override {
    unacknowledged_.erase(message.channel);
    if (unsent_.empty()) carry_on();
  }

  void woken(std::uint64_t /*token*/) override {
    for (; !unsent_.empty() && next_start() <= host_->now(); unsent_ = unsent_.subspan(1)) {
      const std::uint32_t channel = unsent_.front();
      unacknowledged_.insert(channel);
      host_->send({flows_[channel].destination, channel}, flows_[channel].size);
    }
    carry_on();
  }

  std::string waiting_for() const override {
    if (unacknowledged_.empty()) return "the start of its next flow";
    return fmt::format("an acknowledgement from rank {}",
                       flows_[*unacknowledged_.begin()].destination);
  }

 private:
  Time next_start() const { return origin_ + flows_[unsent_.front()].start; }

  void carry_on() {
    if (unsent_.empty() && unacknowledged_.empty() && --rounds_ > 0) {
      unsent_ = own_;
      origin_ = host_->now() - flows_.front().start;
    }
    if (!unsent_.empty()) {
      host_->wake_at(next_start(), 0);
    } else if (unacknowledged_.empty()) {
      host_->finish();
    }
  }

  std::span<const ListedFlow> flows_;
  std::span<const std::uint32_t> own_;
  std::span<const std::uint32_t> unsent_;
  Time origin_;
  int rounds_;  // left, with this one
  Host* host_ = nullptr;
  std::set<std::uint32_t> unacknowledged_;
};

}  // namespace

void FlowList::plan(RandomStream random) {
  flows_ = list_flows(random);
  std::ranges::stable_sort(flows_, {}, &ListedFlow::start);
  sent_by_.assign(ranks(), {});
  for (std::uint32_t channel = 0; channel < flows_.size(); ++channel) {
    const ListedFlow& flow = flows_[channel];
    require_path(platform(), hosts()[flow.source], hosts()[flow.destination]);
    sent_by_[flow.source].push_back(channel);
  }
}

std::unique_ptr<RankProgram> FlowList::program(RankId rank) const {
  return std::make_unique<FlowSender>(flows_, sent_by_[rank], Job::start(), repeat());
}

void FlowList::for_each_flow(const std::function<void(const FlowDemand&)>& visit) const {
  for (std::uint32_t channel = 0; channel < flows_.size(); ++channel) {
    const ListedFlow& flow = flows_[channel];
    visit(FlowDemand{flow.source, flow.destination, channel, flow.size}.times(repeat()));
  }
}

Estimate FlowList::estimate() const {
  Estimate estimate;
  LowerBound bound(platform());
  FlowTimer timer(platform(), given_costs());
  std::vector<Time> free_at(ranks());  // when each has finished its last round
  for (int round = 0; round < repeat(); ++round) {
    std::vector<std::pair<TimedFlow, RankId>> timed;
    timed.reserve(flows_.size());
    for (const ListedFlow& flow : flows_) {
      const Time start = flow.start - flows_.front().start;
      const HostId source = hosts()[flow.source];
      const HostId destination = hosts()[flow.destination];
      timed.push_back(
          {{source, destination, flow.size, free_at[flow.source] + start}, flow.source});
      if (round == 0) bound.add(source, destination, flow.size * repeat(), start);
      estimate.size += flow.size;
    }
    std::ranges::stable_sort(timed, {}, [](const auto& one) { return one.first.start; });
    for (const auto& [flow, sender] : timed) {
      free_at[sender] = std::max(free_at[sender], to_time(timer.add(flow).acknowledged));
    }
  }
  estimate.alpha_beta = std::ranges::max(free_at);
  estimate.lower_bound = bound.time();
  for (const auto& link : {timer.total().scale_out, timer.total().scale_up}) {
    if (link) note_link(estimate, *link);
  }
  return estimate;
}

}  // namespace fabricsim
