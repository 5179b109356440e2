#include "models/workloads/jobs/collective_job.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "models/analytic/lower_bound.hpp"
#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

class OneCollective final : public StepProgram {
 public:
  OneCollective(const Collective& collective, Member me, Time start)
      : collective_(&collective), me_(me), start_(start) {}

 private:
  void begin() override {
    at(start_, [this] { run(collective_->activity(me_, 0), [this] { host().finish(); }); });
  }

  const Collective* collective_;
  Member me_;
  Time start_;
};

}  // namespace

void CollectiveJob::declare_own(const Parameters& parameters) {
  parameters.choose("operation", call_.operation, operations(), "What the ranks do together");
  call_.algorithm = parameters.choose_text(
      "algorithm", algorithm_choices(), "auto",
      "By the α-β model, auto picks among those that NCCL runs and best among all");
  call_.protocol = parameters.choose_text("protocol", protocol_choices(), "auto",
                                          "NCCL's protocol; auto picks by the α-β model");
  const Operation operation = call_.operation;
  const bool barrier = operation == Operation::kBarrier;
  const bool rooted = operation == Operation::kBroadcast || operation == Operation::kReduce;
  parameters.when(!barrier, "job.operation", "not barrier")
      .require("size", call_.size, "The buffer, as nccl-tests counts it", {.most = kLargestSize});
  std::optional<Bytes> unused_size;
  parameters.when(barrier, "job.operation", "barrier")
      .idle_if("a barrier moves no data", [] { return true; })
      .add("size", unused_size, "Unused, and allowed so that one file suits every operation");
  parameters.add("chunk", call_.chunk,
                 "The most that a channel sends at once; none is one message a step; by default, "
                 "as the algorithm and protocol suggest",
                 {.least = 256_B, .most = kLargestSize, .word = "none", .word_means = kUnlimited});
  parameters
      .idle_if("the algorithm has no channels, as ring and tree do",
               [this] { return !collective_->algorithm().has_channels(); })
      .add("channels", call_.channels,
           "Rings or trees that share the data; by default, enough to fill every port", {1, 256});
  std::optional<int> root;
  parameters.idle_if("the operation has no root", [=] { return !rooted; })
      .add("root", root, "The root of a broadcast or reduce; by default, rank 0", {.least = 0});
  call_.root = rooted ? root.value_or(0) : 0;
  parameters
      .idle_if("the operation is not all_to_all", [=] { return operation != Operation::kAllToAll; })
      .add("skew", skew_,
           "Zipf exponent of an all-to-all's traffic toward hot experts; by default, even",
           {0.0, 10.0});
}

void CollectiveJob::plan(RandomStream random) {
  if (call_.root >= ranks()) {
    throw SettingError(key("root"),
                       fmt::format("is {}, but ranks run from 0 to {}", call_.root, ranks() - 1));
  }
  if (skew_ && call_.operation == Operation::kAllToAll)
    weights_ = zipf_weights(ranks(), *skew_, random);
  std::vector<RankId> everyone(ranks());
  std::iota(everyone.begin(), everyone.end(), 0);
  group_ = std::make_shared<Group>(platform(), hosts(), std::move(everyone));
  choose_algorithm();
}

void CollectiveJob::choose_algorithm() {
  std::vector<std::string> able = algorithms_for(call_.operation);
  able.insert(able.begin(), {"auto", "best"});
  if (std::ranges::find(able, call_.algorithm) == able.end()) {
    throw SettingError(key("algorithm"), fmt::format("{} cannot do {}; choose {}", call_.algorithm,
                                                     name_of(call_.operation), one_of(able)));
  }
  call_.shares = shares_in_proportion(call_.size, weights_);
  collective_ = std::make_shared<Collective>(group_, call_, given_costs());
}

CollectiveJob CollectiveJob::with(Bytes size, std::string algorithm) const {
  CollectiveJob other = *this;
  other.call_.size = size;
  other.call_.algorithm = std::move(algorithm);
  other.choose_algorithm();
  return other;
}

std::unique_ptr<RankProgram> CollectiveJob::program(RankId rank) const {
  return std::make_unique<OneCollective>(*collective_, rank, start());
}

void CollectiveJob::for_each_flow(const std::function<void(const FlowDemand&)>& visit) const {
  collective_->for_each_flow(visit);
}

std::vector<TrafficPart> CollectiveJob::traffic() const {
  std::vector<TrafficPart> parts = Job::traffic();
  for (FlowDemand& flow : parts[0].flows) flow.size = collective_->without_flags(flow.size);
  return parts;
}

std::string CollectiveJob::description() const {
  const std::string data =
      call_.operation == Operation::kBarrier ? "" : " of " + readable(call_.size);
  return fmt::format("{} {}{} on {}", collective_->estimate().algorithm, name_of(call_.operation),
                     data, counted(ranks(), "rank"));
}

Estimate CollectiveJob::estimate() const {
  LowerBound bound(platform());
  for_each_flow([&](const FlowDemand& flow) {
    bound.add(hosts()[flow.source], hosts()[flow.destination], flow.size);
  });
  Estimate estimate = collective_->estimate();
  estimate.lower_bound = collective_->algorithm().launch_latency() + bound.time();
  return estimate;
}

template std::unique_ptr<Job> create<Job, CollectiveJob>();

}  // namespace fabricsim
