#include "models/workloads/scripts/exchange.hpp"

#include <algorithm>

namespace fabricsim {
namespace {

Steps only(Step step) { co_yield step; }

// Of a direct all-to-all, whose sends all come before its receives.
Steps with_ends_swapped(const Algorithm* algorithm, Member me) {
  for (Steps steps = algorithm->steps(me, 0); steps.next();) {
    const Step step = steps.current();
    if (step.action == Step::Action::kCompute) co_yield step;
    if (step.action == Step::Action::kSend) co_yield Step::send(step.peer, algorithm->share(me));
    if (step.action == Step::Action::kReceive) {
      co_yield Step::receive(step.peer, algorithm->share(step.peer));
    }
  }
}

void keep_longer(std::optional<AlphaBeta>& kept, const std::optional<AlphaBeta>& other) {
  if (other && (!kept || other->alpha > kept->alpha)) kept = other;
}

}  // namespace

void note_link(Estimate& form, const LinkModel& link) {
  keep_longer(link.within_server ? form.scale_up : form.scale_out, link.figures());
}

Groups::Groups(const Site& site, RankId first, std::uint32_t width, std::uint32_t stride,
               std::uint32_t size)
    : first(first), stride(stride), size(size) {
  std::vector<std::vector<RankId>> ranks(width / size);
  for (RankId rank = first; rank < first + width; ++rank) ranks[group_of(rank)].push_back(rank);
  for (std::vector<RankId>& members : ranks) {
    all.push_back(std::make_shared<Group>(site.platform, site.hosts, std::move(members)));
  }
}

GroupExchange::GroupExchange(std::string part, const Site& site,
                             std::shared_ptr<const Groups> groups, const CollectiveCall& call,
                             bool homeward)
    : Exchange(std::move(part), name_of(call.operation)),
      groups_(std::move(groups)),
      homeward_(homeward) {
  for (const auto& group : groups_->all) {
    const Estimate& form =
        collectives_.emplace_back(std::make_unique<Collective>(group, call, site.costs))
            ->estimate();
    form_.alpha_beta = std::max(form_.alpha_beta, form.alpha_beta);
    keep_longer(form_.scale_out, form.scale_out);
    keep_longer(form_.scale_up, form.scale_up);
    host_costs_ |= collectives_.back()->host_costs();
  }
}

Activity GroupExchange::activity(RankId rank) const {
  const Collective& collective = *collectives_[group_of(rank)];
  const Member me = groups_->member_of(rank);
  Activity activity = collective.activity(me, 0);
  if (homeward_) {
    activity.channels.clear();
    activity.channels.push_back(with_ends_swapped(&collective.algorithm(), me));
  }
  return activity;
}

void GroupExchange::for_each_flow(const FlowVisitor& visit) const {
  for (const auto& collective : collectives_) {
    collective->for_each_flow([&](FlowDemand flow) {
      if (homeward_) std::swap(flow.source, flow.destination);
      visit(flow, collective->without_flags(flow.size));
    });
  }
}

StageTransfer::StageTransfer(const Site& site, End end, RankId first_sender, RankId first_receiver,
                             std::uint32_t width, Bytes size)
    : Exchange("pipeline", end == End::kSending ? "send" : "receive"), end_(end), size_(size) {
  for (std::uint32_t place = 0; place < width; ++place) {
    const HostId from = site.hosts[senders_.emplace_back(first_sender + place)];
    const HostId to = site.hosts[receivers_.emplace_back(first_receiver + place)];
    require_path(site.platform, from, to);
    const LinkModel link = site.costs.on(link_between(site.platform, from, to));
    form_.alpha_beta = std::max(form_.alpha_beta, to_time(link.time(size.real())));
    note_link(form_, link);
  }
  host_costs_.launch = true;
  if (end == End::kSending) form_.alpha_beta = site.platform.stack.launch_latency;
}

Activity StageTransfer::activity(RankId rank) const {
  const bool sends = end_ == End::kSending;
  Activity activity{.size = size_,
                    .ranks = sends ? receivers_ : senders_,
                    .delay = sends ? form_.alpha_beta : Time()};
  const Slice data{0_B, size_};
  activity.channels.push_back(
      only(sends ? Step::send(group_of(rank), data) : Step::receive(group_of(rank), data)));
  return activity;
}

void StageTransfer::for_each_flow(const FlowVisitor& visit) const {
  if (end_ != End::kSending) return;
  for (std::size_t place = 0; place < senders_.size(); ++place) {
    visit({senders_[place], receivers_[place], 0, size_}, size_);
  }
}

}  // namespace fabricsim
