#include "models/workloads/transformers/training_plan.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "models/workloads/collective.hpp"

namespace fabricsim {
namespace {

// The ranks of a stage that exchange something. Weights are alike across kReplicas, but those of
// experts only across kExpertReplicas.
enum class Among : std::uint8_t { kShards, kExperts, kReplicas, kExpertReplicas };

enum class Pass : std::uint8_t { kForward, kBackward };

enum Part : std::uint8_t { kTensorPart, kDataPart, kPipelinePart, kExpertPart };

constexpr std::uint32_t kWeightStream = 0;  // beside the computation

constexpr std::array kHoldersOfWeights{Among::kReplicas, Among::kExpertReplicas};

// The embedding, a layer or the head.
struct Module {
  enum class Kind : std::uint8_t { kEmbedding, kLayer, kHead };

  Kind kind;
  std::array<double, 2> parameters;  // on one rank, by kHoldersOfWeights
};

class StageWriter {
 public:
  StageWriter(const TrainingPlan& plan, Time launch_latency, Schedule& schedule, int stage)
      : plan_(plan),
        model_(plan.model),
        launch_latency_(launch_latency),
        schedule_(schedule),
        chain_(schedule),
        stage_(stage) {
    list_modules();
  }

  void write() {
    const int count = plan_.micro_batches;
    const int warm_up = std::min(plan_.pipeline - 1 - stage_, count);
    for (int turn = 0; turn < count + warm_up; ++turn) {
      if (turn < count) micro_batch(Pass::kForward, turn);
      if (turn >= warm_up) micro_batch(Pass::kBackward, turn - warm_up);
    }
    if (plan_.zero == 1 || plan_.zero == 2) {
      for (const Module& module : modules_) fill_buckets(module, Operation::kAllGather);
      empty_buckets(Operation::kAllGather);
    }
    await(launched_);
  }

 private:
  // What does not divide goes to the stages after the first, which has the embedding.
  void list_modules() {
    const bool extra = stage_ >= 1 && stage_ <= model_.layers % plan_.pipeline;
    const double shard = 1.0 / plan_.tensor;
    const double mlps = model_.mlp_parameters() * model_.experts / plan_.expert * shard;
    const double shared = model_.shared_parameters() * shard;
    if (stage_ == 0)
      modules_.push_back({Module::Kind::kEmbedding, {model_.embedding_parameters() * shard}});
    layers_ = model_.layers / plan_.pipeline + (extra ? 1 : 0);
    modules_.insert(modules_.end(), layers_,
                    {Module::Kind::kLayer,
                     plan_.expert > 1 ? std::array{shared, mlps} : std::array{shared + mlps, 0.0}});
    if (stage_ + 1 == plan_.pipeline) {
      modules_.push_back({Module::Kind::kHead, {model_.head_parameters(stage_ == 0) * shard}});
    }
  }

  void micro_batch(Pass pass, int index) {
    const int way = pass == Pass::kForward ? 1 : -1;
    const bool reduces =
        pass == Pass::kBackward && (plan_.zero >= 2 || index + 1 == plan_.micro_batches);
    const Operation reduction = plan_.zero == 0 ? Operation::kAllReduce : Operation::kReduceScatter;
    std::vector<Module> modules = modules_;
    if (pass == Pass::kBackward) std::ranges::reverse(modules);

    transfer(stage_ - way, stage_, index);
    for (std::size_t at = 0; at < modules.size(); ++at) {
      const bool fills = reduces && plan_.overlap;
      const bool loops = modules[at].kind == Module::Kind::kLayer && plan_.zero != 3 && !fills;
      if (plan_.zero == 3) gather_weights(modules, at);
      chain_.loop(loops ? layers_ : 1, [&] { run_module(modules[at], pass); });
      if (loops) at += layers_ - 1;
      if (fills) fill_buckets(modules[at], reduction);
    }
    transfer(stage_, stage_ + way, index);
    if (!reduces) return;
    if (!plan_.overlap) {
      for (const Module& module : modules) fill_buckets(module, reduction);
    }
    empty_buckets(reduction);
    if (!plan_.overlap) await(launched_);
  }

  void run_module(const Module& module, Pass pass) {
    if (module.kind == Module::Kind::kHead) compute(pass, model_.head_flops());
    if (module.kind != Module::Kind::kLayer) return;
    if (pass == Pass::kForward || plan_.recompute) {
      attention(Pass::kForward);
      mlp(Pass::kForward);
    }
    if (pass == Pass::kBackward) {
      mlp(pass);
      attention(pass);
    }
  }

  void attention(Pass pass) {
    split_block(pass, model_.attention_flops(plan_.sequence), plan_.activations(), false);
  }

  // Tokens, or their gradients, go to the experts and come home.
  void mlp(Pass pass) {
    if (plan_.expert == 1) {
      split_block(pass, model_.mlp_flops(), plan_.activations(), false);
      return;
    }
    const double routed = plan_.activations() * model_.experts_per_token;
    join(exchange(Among::kExperts, Operation::kAllToAll, routed / plan_.tensor));
    split_block(pass, model_.mlp_flops(), routed, true);
    join(exchange(Among::kExperts, Operation::kAllToAll, routed / plan_.tensor, true));
  }

  void split_block(Pass pass, double flops_per_token, double bytes, bool uneven) {
    if (plan_.sequence_parallel) join(exchange(Among::kShards, Operation::kAllGather, bytes));
    compute(pass, flops_per_token, uneven);
    join(exchange(Among::kShards,
                  plan_.sequence_parallel ? Operation::kReduceScatter : Operation::kAllReduce,
                  bytes));
  }

  void compute(Pass pass, double flops_per_token, bool uneven = false) {
    const Time forward = plan_.gpu.time_for(flops_per_token * plan_.tokens() / plan_.tensor);
    chain_.compute(pass == Pass::kForward ? "forward" : "backward",
                   pass == Pass::kForward ? forward : forward * 2, uneven);
  }

  void transfer(int from, int to, int index) {
    if (std::min(from, to) < 0 || std::max(from, to) >= plan_.pipeline) return;
    const bool sends = from == stage_;
    const double bytes = plan_.activations() / (plan_.sequence_parallel ? plan_.tensor : 1);
    chain_.then({.kind = sends ? Task::Kind::kSend : Task::Kind::kReceive,
                 .buffered = true,
                 .part = kPipelinePart,
                 .peer = (sends ? to : from) * width(),
                 .tag = index,
                 .size = Bytes::nearest(bytes),
                 .duration = sends ? launch_latency_ : Time(),
                 .label = sends ? "pipeline send" : "pipeline receive"});
  }

  // With overlap, the next module's weights travel while this one computes.
  void gather_weights(const std::vector<Module>& modules, std::size_t at) {
    const auto gather = [&](const Module& module) {
      for (std::size_t kind = 0; kind < kHoldersOfWeights.size(); ++kind) {
        launch(kHoldersOfWeights[kind], Operation::kAllGather,
               module.parameters[kind] * model_.value_size.real());
      }
      gathered_ = launched_;
    };
    if (at == 0 || !plan_.overlap) gather(modules[at]);
    const std::optional<TaskId> needed = gathered_;
    if (plan_.overlap && at + 1 < modules.size()) gather(modules[at + 1]);
    await(needed);
  }

  void fill_buckets(const Module& module, Operation operation) {
    const Bytes each = operation == Operation::kAllGather ? model_.value_size : plan_.gradient_size;
    for (std::size_t kind = 0; kind < kHoldersOfWeights.size(); ++kind) {
      if (layout(kHoldersOfWeights[kind]).second == 1) continue;
      filled_[kind] += module.parameters[kind] * each.real();
      while (filled_[kind] >= plan_.bucket.real()) {
        launch(kHoldersOfWeights[kind], operation, plan_.bucket.real());
        filled_[kind] -= plan_.bucket.real();
      }
    }
  }

  void empty_buckets(Operation operation) {
    for (std::size_t kind = 0; kind < kHoldersOfWeights.size(); ++kind) {
      launch(kHoldersOfWeights[kind], operation, std::exchange(filled_[kind], 0));
    }
  }

  void join(const Task* collective) {
    if (collective != nullptr) chain_.then(*collective);
  }

  void launch(Among among, Operation operation, double bytes) {
    if (const Task* collective = exchange(among, operation, bytes))
      launched_ = chain_.beside(*collective);
  }

  void await(std::optional<TaskId> launch) {
    if (launch) chain_.await(*launch, "data wait");
  }

  std::uint32_t width() const { return plan_.tensor * plan_.data; }

  // The stride and the size of a group.
  std::pair<int, int> layout(Among among) const {
    switch (among) {
      case Among::kShards:
        return {1, plan_.tensor};
      case Among::kExperts:
        return {plan_.tensor, plan_.expert};
      case Among::kReplicas:
        return {plan_.tensor, plan_.data};
      default:
        return {plan_.tensor * plan_.expert, plan_.data / plan_.expert};
    }
  }

  // Null if there is nothing to send, or nobody to send it to.
  const Task* exchange(Among among, Operation operation, double bytes, bool homeward = false) {
    const auto [stride, members] = layout(among);
    const Bytes size = Bytes::nearest(bytes);
    if (members == 1 || size == 0_B) return nullptr;
    const auto [known, is_new] = collectives_.try_emplace({among, operation, size, homeward});
    if (!is_new) return &known->second;

    if (!communicators_.contains(among)) {
      communicators_[among] =
          schedule_.add(Communicator::strided(stage_ * width(), width(), stride, members));
    }
    CollectiveCall call{.operation = operation, .size = size, .homeward = homeward};
    if (among == Among::kExperts) {
      call.algorithm = "direct";
      call.shares = shares_in_proportion(size, plan_.expert_loads);
    }
    const Part part = among == Among::kShards    ? kTensorPart
                      : among == Among::kExperts ? kExpertPart
                                                 : kDataPart;
    known->second = chain_.call(part, {communicators_[among], call});
    if (part == kDataPart) known->second.stream = kWeightStream;
    return &known->second;
  }

  const TrainingPlan& plan_;
  const Transformer& model_;
  Time launch_latency_;
  Schedule& schedule_;
  TaskChain chain_;
  int stage_;
  int layers_ = 0;
  std::vector<Module> modules_;
  std::array<double, 2> filled_{};  // bytes in the open buckets
  std::optional<TaskId> launched_;  // the latest
  std::optional<TaskId> gathered_;
  std::map<Among, std::uint32_t> communicators_;
  std::map<std::tuple<Among, Operation, Bytes, bool>, Task> collectives_;
};

}  // namespace

Schedule training_schedule(const TrainingPlan& plan, Time launch_latency) {
  Schedule schedule{.ranks = static_cast<std::uint32_t>(plan.tensor * plan.data * plan.pipeline),
                    .parts = {"tensor", "data", "pipeline", "expert"},
                    .loads = {}};
  for (const double load : plan.expert_loads)
    schedule.loads.insert(schedule.loads.end(), plan.tensor, load);
  for (int stage = 0; stage < plan.pipeline; ++stage)
    StageWriter(plan, launch_latency, schedule, stage).write();
  return schedule;
}

}  // namespace fabricsim
