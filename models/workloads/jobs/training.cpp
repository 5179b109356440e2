// One training step of a transformer, with tensor, data, pipeline and expert parallelism.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "models/workloads/collective.hpp"
#include "models/workloads/schedule/scheduled_job.hpp"
#include "models/workloads/transformers/training_plan.hpp"
#include "sim/model.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {

class Training final : public ScheduledJob {
 public:
  std::string description() const override {
    return fmt::format("step of {} on {} ranks (tensor {}, data {}, pipeline {}{}{})",
                       plan_.model.name, ranks(), plan_.tensor, plan_.data, plan_.pipeline,
                       plan_.expert > 1 ? fmt::format(", expert {}", plan_.expert) : "",
                       plan_.zero > 0 ? fmt::format(", ZeRO {}", plan_.zero) : "");
  }

  std::vector<JobFigure> figures(const Outcome& outcome, Time time) const override {
    std::vector<JobFigure> figures = scaling_figures(outcome, time);
    const double tokens = plan_.tokens() * plan_.micro_batches * plan_.data;
    const Time ideal = std::max(ideal_step_time(), 1_ps);
    figures.push_back({"pipeline_bubble", "1",
                       "The share of the ideal step for which the mean stage stands idle",
                       (ideal - mean_compute(std::ranges::max(plan_.expert_loads))) / ideal});
    figures.push_back({"tokens_per_second", "1/s", "Over all ranks",
                       time == kNever ? NAN : tokens / in_seconds(step_time(time)), true});
    figures.push_back({"parameters", "1", "Of the whole model", plan_.model.parameters()});
    return figures;
  }

  std::vector<std::pair<std::string, std::int64_t>> worked_out() const override {
    return {{"data_parallel", plan_.data},
            {"micro_batches", plan_.micro_batches},
            {"sequence", plan_.sequence}};
  }

  std::vector<Finding> warnings() const override {
    std::vector<Finding> found;
    if (const Bytes weights = Bytes::nearest(plan_.weights_per_rank());
        weights > kLargestGpuMemory) {
      found.push_back(
          {"gpu_memory",
           fmt::format("Each GPU would hold {} of weights alone, and the largest have {}. Raise "
                       "tensor_parallel or pipeline_parallel, or {}.",
                       readable(weights), readable(kLargestGpuMemory),
                       plan_.zero == 3 ? "add GPUs" : "set zero = 3")});
    }
    if (tensor_groups_use_network()) {
      found.push_back(
          {"tensor_over_network",
           fmt::format("Tensor-parallel groups of {} GPUs are not all on one scale-up switch, so "
                       "their traffic crosses the network. See topology.gpus_per_server.",
                       plan_.tensor),
           Severity::kNote});
    }
    return found;
  }

 private:
  static constexpr Bytes kLargestGpuMemory = 288'000_MB;  // NVIDIA's B300
  static constexpr double kMostLayerPasses = 500'000;
  static constexpr double kMostBuckets = 1'000'000;

  void declare_own(const Parameters& parameters) override {
    given_model_.declare(parameters);
    plan_.gpu.declare(parameters);
    const Limits<int> degree{1, kMostHosts};
    parameters.add("tensor_parallel", plan_.tensor, "Ranks that split each matrix", degree);
    parameters.add("pipeline_parallel", plan_.pipeline, "Stages that split the layers", degree);
    parameters.add("data_parallel", data_, "Replicas; by default, as many as the hosts hold",
                   degree);
    parameters.add("expert_parallel", plan_.expert, "Replicas that split the experts", degree);
    parameters.add("sequence_parallel", sequence_parallel_,
                   "An all-gather and a reduce-scatter for each tensor-parallel all-reduce; by "
                   "default, only with expert parallelism");
    const Parameters replicated = parameters.idle_if("there is one data-parallel replica",
                                                     [this] { return plan_.data == 1; });
    replicated.add("zero", plan_.zero, "The ZeRO stage", {0, 3});
    parameters.add("sequence", sequence_, "Tokens in a sequence; by default the preset's, or 2048",
                   {1, 1 << 24});
    parameters.add("micro_batch_size", plan_.micro_batch_size, "Sequences in a micro-batch",
                   {1, 1 << 20});
    parameters.add("micro_batches", micro_batches_,
                   "That a replica runs in a step; by default, one for each stage", {1, 100'000});
    parameters.add("recompute", plan_.recompute,
                   "Run each layer forward again before its backward pass");
    parameters.add("overlap", plan_.overlap, "Reduce gradients and gather weights while computing");
    parameters.add("gradient_size", plan_.gradient_size, "Of one parameter's gradient", {1_B, 8_B});
    replicated.add("bucket", bucket_,
                   "Gradients that are reduced together; by default, those of a million parameters "
                   "for each replica, and at least 40 million",
                   {1_KiB, kLargestExchange});
    parameters.idle_if("expert_parallel is 1", [this] { return plan_.expert == 1; })
        .add("skew", skew_, "Zipf exponent of the tokens that experts draw; by default, even",
             {0.0, 10.0});
  }

  bool tensor_groups_use_network() const {
    for (RankId rank = 0; rank < ranks(); ++rank) {
      if (platform().fabric->need_network(hosts()[rank], hosts()[rank - rank % plan_.tensor]))
        return true;
    }
    return false;
  }

  double ranks_with(int replicas) const {
    return static_cast<double>(plan_.tensor) * plan_.pipeline * replicas;
  }

  std::optional<std::uint32_t> ranks_needed() const override {
    if (!data_) return std::nullopt;
    return static_cast<std::uint32_t>(std::min<double>(ranks_with(*data_), kMostHosts));
  }

  std::uint32_t ranks_together() const override { return plan_.tensor; }

  Schedule write_schedule(RandomStream& random) override {
    plan_.model = given_model_.resolve(key(""));
    plan_.data = data_.value_or(std::max(static_cast<int>(ranks() / ranks_with(1)), 1));
    plan_.sequence_parallel = sequence_parallel_.value_or(plan_.expert > 1);
    plan_.sequence = sequence_.value_or(plan_.model.context);
    plan_.micro_batches = micro_batches_.value_or(plan_.pipeline);
    if (plan_.data == 1) {
      plan_.zero = 0;
      bucket_.reset();
    }
    // As Megatron-LM has it, so that a ring's messages stay large.
    plan_.bucket = bucket_.value_or(plan_.gradient_size * 1'000'000 * std::max(plan_.data, 40));
    check_degrees();
    check_limits();
    plan_.expert_loads = expert_loads(random);
    return training_schedule(plan_, platform().stack.launch_latency);
  }

  void require(bool holds, std::string_view setting, const std::string& problem) const {
    if (!holds) throw SettingError(key(setting), problem);
  }

  void check_degrees() const {
    const Transformer& model = plan_.model;
    const char* const odd_degree =
        ranks() % plan_.tensor != 0 ? "tensor_parallel" : "pipeline_parallel";
    require(ranks_with(plan_.data) == ranks(), data_ ? "data_parallel" : odd_degree,
            fmt::format("tensor {} x pipeline {} x data {} makes {} ranks, but the job has {} "
                        "hosts; change a degree, or set 'data_parallel' to take fewer hosts",
                        plan_.tensor, plan_.pipeline, plan_.data, ranks_with(plan_.data), ranks()));
    require(model.heads % plan_.tensor == 0, "tensor_parallel",
            fmt::format("must divide the {} attention heads", model.heads));
    require(plan_.pipeline <= model.layers, "pipeline_parallel",
            fmt::format("is more than the {} layers", model.layers));
    require(model.experts % plan_.expert == 0 && plan_.data % plan_.expert == 0, "expert_parallel",
            fmt::format("must divide both the {} and the {}", counted(model.experts, "expert"),
                        counted(plan_.data, "data-parallel replica")));
    require(plan_.sequence_parallel || plan_.expert == 1 || plan_.tensor == 1, "sequence_parallel",
            "must be true where both experts and tensors are split");
  }

  void check_limits() const {
    const Transformer& model = plan_.model;
    require(static_cast<double>(model.layers) * plan_.micro_batches <= kMostLayerPasses,
            "micro_batches", fmt::format("layers x micro_batches is at most {}", kMostLayerPasses));
    const double gradients = model.parameters() * plan_.gradient_size.real() / plan_.tensor;
    const double reductions = plan_.zero >= 2 ? plan_.micro_batches : 1;
    require(gradients / plan_.bucket.real() * reductions <= kMostBuckets, "bucket",
            fmt::format("a step has at most {} buckets; make them larger", kMostBuckets));
    checked_size(plan_.activations() * model.experts_per_token, "micro_batch_size");
    checked_size(model.parameters() * model.value_size.real() / model.layers / plan_.tensor,
                 "hidden");
  }

  std::vector<double> expert_loads(RandomStream& random) const {
    const int experts = plan_.model.experts;
    const std::vector<double> weights = zipf_weights(experts, skew_.value_or(0), random);
    const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / plan_.expert;
    std::vector<double> loads(plan_.expert);
    for (int expert = 0; expert < experts; ++expert) {
      loads[expert / (experts / plan_.expert)] += weights[expert];
    }
    for (double& load : loads) load /= mean;
    return loads;
  }

  TransformerSettings given_model_;
  std::optional<int> data_;
  std::optional<bool> sequence_parallel_;
  std::optional<int> sequence_;
  std::optional<int> micro_batches_;
  std::optional<Bytes> bucket_;
  std::optional<double> skew_;
  TrainingPlan plan_;
};

template std::unique_ptr<Job> create<Job, Training>();

}  // namespace fabricsim
