#include "models/workloads/collective.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace fabricsim {
namespace {

// In the order of Operation.
constexpr auto kOperationNames =
    std::to_array<std::string_view>({"all_reduce", "reduce_scatter", "all_gather", "all_to_all",
                                     "broadcast", "reduce", "send_recv", "barrier"});

Operation as_algorithms_see_it(Operation operation) {
  return operation == Operation::kBarrier ? Operation::kAllReduce : operation;
}

}  // namespace

std::vector<std::pair<std::string, Operation>> operations() {
  std::vector<std::pair<std::string, Operation>> all;
  all.reserve(kOperationNames.size());
  for (const std::string_view name : kOperationNames) {
    all.emplace_back(name, static_cast<Operation>(all.size()));
  }
  return all;
}

std::string_view name_of(Operation operation) {
  return kOperationNames[static_cast<std::size_t>(operation)];
}

std::vector<std::string> algorithm_choices() {
  return names_of(built_in_algorithms(), {"auto", "best"});
}

std::vector<std::string> protocol_choices() { return names_of(kNcclProtocols, {"auto"}); }

std::vector<std::string> algorithms_for(Operation operation) {
  std::vector<std::string> names;
  for (const auto& model : built_in_algorithms()) {
    if (model.create()->supports(as_algorithms_see_it(operation))) names.emplace_back(model.name);
  }
  return names;
}

double bus_factor(Operation operation, std::uint32_t ranks) {
  const double others = (ranks - 1.0) / ranks;
  switch (operation) {
    case Operation::kAllReduce:
      return 2 * others;
    case Operation::kReduceScatter:
    case Operation::kAllGather:
    case Operation::kAllToAll:
      return others;
    case Operation::kBarrier:
      return 0;
    default:
      return ranks > 1 ? 1 : 0;
  }
}

std::vector<double> zipf_weights(std::uint32_t ranks, double skew, RandomStream& random) {
  std::vector<double> weights(ranks);
  for (std::uint32_t k = 0; k < ranks; ++k) weights[k] = std::pow(k + 1, -skew);
  random.shuffle(std::span(weights));
  return weights;
}

std::vector<Slice> shares_in_proportion(Bytes size, const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Slice> shares;
  double so_far = 0;
  Bytes offset;
  for (const double weight : weights) {
    so_far += weight;
    const Bytes end = size.scaled(so_far / total);
    shares.push_back({offset, end - offset});
    offset = end;
  }
  return shares;
}

Collective::Collective(std::shared_ptr<const Group> group, CollectiveCall call, const Costs& given)
    : group_(std::move(group)), operation_(call.operation), call_(std::move(call)) {
  call_.operation = as_algorithms_see_it(operation_);
  choose(given);
  const Costs costs = algorithm_->costs(given);
  estimate_.size = call_.size;
  estimate_.bus_factor = bus_factor(operation_, group_->size());
  estimate_.protocol = algorithm_->protocol().name;
  if (group_->server_count() > 1) {
    estimate_.scale_out = costs.on(algorithm_->scale_out_link()).figures();
  }
  if (group_->largest_server() > 1) {
    estimate_.scale_up = costs.on(group_->scale_up_link()).figures();
  }
}

void Collective::choose(const Costs& given) {
  Seconds fastest = 0;
  for (const auto& model : built_in_algorithms()) {
    for (const NcclProtocol& protocol : kNcclProtocols) {
      if (call_.protocol != "auto" && call_.protocol != protocol.name) continue;
      std::unique_ptr<Algorithm> candidate = model.create();
      const bool allowed = call_.algorithm == model.name || call_.algorithm == "best" ||
                           (call_.algorithm == "auto" && candidate->run_by_nccl());
      if (!allowed || !candidate->supports(call_.operation)) continue;
      host_costs_.channel_rate |= candidate->has_channels() && call_.chunk != kUnlimited;
      candidate->plan(*group_, call_, protocol);
      const Costs costs = candidate->costs(given);
      const Seconds time = costs.launch + candidate->alpha_beta(costs);
      if (algorithm_ && time >= fastest) continue;
      fastest = time;
      algorithm_ = std::move(candidate);
      estimate_.algorithm = model.name;
    }
  }
  if (std::isinf(fastest)) refuse_missing_path();
  estimate_.alpha_beta = to_time(fastest);
}

void Collective::refuse_missing_path() const {
  for (Member me = 0; me < group_->size(); ++me) {
    for (std::uint32_t channel = 0; channel < algorithm_->channels(); ++channel) {
      algorithm_->for_each_peer(me, channel, [&](Member to, Bytes) {
        require_path(group_->platform(), group_->host(me), group_->host(to));
      });
    }
  }
  throw InputError("some ranks of a collective have no path to each other; place it elsewhere");
}

Activity Collective::activity(Member me, std::uint32_t id) const {
  Activity activity{.name = name_of(operation_),
                    .id = id,
                    .size = call_.size,
                    .ranks = group_->ranks(),
                    .framing = algorithm_->framing(),
                    .delay = algorithm_->launch_latency()};
  activity.channels.reserve(algorithm_->channels());
  for (std::uint32_t channel = 0; channel < algorithm_->channels(); ++channel) {
    activity.channels.push_back(algorithm_->steps(me, channel));
  }
  return activity;
}

void Collective::for_each_flow(const std::function<void(const FlowDemand&)>& visit) const {
  const std::span<const RankId> ranks = group_->ranks();
  for (Member me = 0; me < group_->size(); ++me) {
    for (std::uint32_t channel = 0; channel < algorithm_->channels(); ++channel) {
      algorithm_->for_each_peer(me, channel, [&](Member to, Bytes sent) {
        visit({ranks[me], ranks[to], channel, sent});
      });
    }
  }
}

}  // namespace fabricsim
