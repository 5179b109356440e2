#include "models/workloads/transformers/layer.hpp"

namespace fabricsim {
namespace {

// A backward kernel reads what the forward one read, and a gradient too.
constexpr double kElementwiseBackward = 2;

// One rank's part of a block, and the group that splits it.
struct SplitBlock {
  Block matrices;
  Among among;
  double rows;       // tokens for each matrix
  double bytes;      // that the group exchanges
  Work elementwise;  // in the forward pass
  Work scores;       // of attention
  double count = 1;  // of each matrix
  bool uneven = false;
};

double routed_rows(const TrainingPlan& plan) {
  return plan.tokens() * plan.model.experts_per_token * plan.grid.expert_tensor / plan.grid.tensor;
}

// The values that lie between a block's matrices, for one token.
double inner_width(const Block& block) {
  double width = block.exit.inputs;
  for (const Matrix& matrix : block.entry) width += matrix.outputs;
  return width;
}

class PhaseWriter {
 public:
  PhaseWriter(const TrainingPlan& plan, StageCalls& calls, int stage)
      : plan_(plan), model_(plan.model), gpu_(plan.gpu), calls_(calls), stage_(stage) {}

  void layer(Module module, Pass::Kind kind) {
    const bool routes = module.kind == Module::Kind::kExpertLayer;
    std::vector<SplitBlock> blocks{attention()};
    if (!routes) blocks.push_back(mlp(model_.dense_mlp()));
    if (routes && model_.shared_experts > 0)
      blocks.push_back(mlp(model_.expert_mlp(model_.shared_experts)));
    blocks.front().elementwise += norms() + (routes ? sorting() : Work());
    if (routes) blocks.push_back(experts());

    // A token's gradient takes the token's own way, out and back.
    const auto run = [&](const SplitBlock& block, auto pass) {
      if (block.uneven) wait_for(calls_.routing(stage_, false, module.shift));
      pass(block);
      if (block.uneven) wait_for(calls_.routing(stage_, true, module.shift));
    };
    if (kind == Pass::Kind::kWeightGradients) {
      for (const SplitBlock& block : blocks) weight_gradients(block);
      return;
    }
    if (kind == Pass::Kind::kForward || plan_.recompute == TrainingPlan::Recompute::kEverything) {
      for (const SplitBlock& block : blocks) run(block, [&](const auto& own) { forward(own); });
    }
    for (auto block = blocks.rbegin(); kind != Pass::Kind::kForward && block != blocks.rend();
         ++block)
      run(*block, [&](const auto& own) { backward(own, kind == Pass::Kind::kBackward); });
  }

  // The logits are widened to 32 bits, and read for their maximum, their sum and the loss.
  void head(Pass::Kind kind) {
    constexpr double kLogitTraffic = 2 + 4 + 3 * 4;
    const Matrix table{1.0 * model_.hidden, 1.0 * model_.vocabulary / plan_.grid.tensor};
    if (table.size() == 0) return;
    add(gpu_.exact_product(plan_.tokens(), table) * (kind == Pass::Kind::kBackward ? 2 : 1));
    if (kind != Pass::Kind::kWeightGradients)
      add(gpu_.elementwise(kLogitTraffic * plan_.tokens() * table.outputs, 4));
  }

  std::vector<Phase> phases;

 private:
  Work moving(double values, double kernels) const {
    return gpu_.elementwise(values * model_.value_size.real(), kernels);
  }

  // Two norms, which read and write, and two residual sums, which read twice.
  Work norms() const { return moving(10 * plan_.tokens() * plan_.own_share() * model_.hidden, 4); }

  // The router, and the copies that put tokens in the order of their experts and back.
  Work sorting() const {
    const double tokens = plan_.tokens() * plan_.own_share();
    return gpu_.exact_product(tokens, model_.router()) +
           moving(4 * tokens * model_.experts_per_token * model_.hidden, 8);
  }

  SplitBlock mlp(const Block& whole) const {
    const Block own = whole.shard(plan_.grid.tensor);
    return {own, plan_.grid.shards(), plan_.tokens(), plan_.activations(),
            moving(plan_.tokens() * inner_width(own), 1)};
  }

  SplitBlock attention() const {
    SplitBlock block = mlp(model_.attention());
    block.scores = gpu_.attention(plan_.tokens() / plan_.grid.tensor *
                                  model_.score_flops(model_.mean_keys(plan_.sequence)));
    return block;
  }

  SplitBlock experts() const {
    const RankGrid& grid = plan_.grid;
    const Block own = model_.expert_mlp().shard(grid.expert_tensor);
    const double rows = routed_rows(plan_);
    const double count = 1.0 * model_.experts / grid.expert;
    const double exchanged = grid.expert > 1 ? rows : rows / model_.experts_per_token;
    return {.matrices = own,
            .among = grid.expert_shards(),
            .rows = rows / count,
            .bytes = exchanged * model_.hidden * model_.value_size.real(),
            .elementwise = moving(rows * inner_width(own), 1),
            .count = count,
            .uneven = grid.expert > 1};
  }

  Work products(const SplitBlock& block, std::span<const Matrix> matrices, Pass::Kind kind) const {
    Work work;
    for (const Matrix& matrix : matrices) {
      const double rows = block.rows * (matrix.is_split ? 1 : plan_.own_share());
      work += kind == Pass::Kind::kWeightGradients
                  ? gpu_.weight_gradient(rows, matrix, plan_.gradient_size, block.count)
                  : gpu_.product(rows, kind == Pass::Kind::kForward ? matrix : matrix.transposed(),
                                 gpu_.weight_size(model_), block.count);
    }
    return work;
  }

  Work entry(const SplitBlock& block, Pass::Kind kind) const {
    return products(block, block.matrices.entry, kind);
  }

  Work exit(const SplitBlock& block, Pass::Kind kind) const {
    return products(block, {&block.matrices.exit, 1}, kind);
  }

  const Task* gather(const SplitBlock& block) {
    if (!plan_.sequence_parallel) return nullptr;
    return calls_.within(stage_, block.among, kTensorPart, Operation::kAllGather, block.bytes);
  }

  const Task* reduce(const SplitBlock& block) {
    return calls_.within(
        stage_, block.among, kTensorPart,
        plan_.sequence_parallel ? Operation::kReduceScatter : Operation::kAllReduce, block.bytes);
  }

  void gather_for(const SplitBlock& block, const Work& product) {
    if (plan_.overlap_tensor) return side_by_side(gather(block), product);
    wait_for(gather(block));
    add(product);
  }

  void forward(const SplitBlock& block) {
    uneven_ = block.uneven;
    gather_for(block, entry(block, Pass::Kind::kForward));
    attend(block.scores, false);
    add(block.elementwise);
    if (plan_.overlap_tensor) return side_by_side(reduce(block), exit(block, Pass::Kind::kForward));
    add(exit(block, Pass::Kind::kForward));
    wait_for(reduce(block));
  }

  // The input's gradient is reduced while the first matrix's own is worked out. That one needs the
  // whole input again, which is gathered beforehand.
  void backward(const SplitBlock& block, bool with_weights) {
    uneven_ = block.uneven;
    gather_for(block, exit(block, Pass::Kind::kInputGradients));
    if (with_weights) add(exit(block, Pass::Kind::kWeightGradients));
    if (plan_.recompute == TrainingPlan::Recompute::kAttention) attend(block.scores, false);
    attend(block.scores * gpu_.attention_backward(), true);
    add(block.elementwise * kElementwiseBackward + entry(block, Pass::Kind::kInputGradients));
    if (!with_weights) return wait_for(reduce(block));
    phases.back().collective = gather(block);
    side_by_side(reduce(block), entry(block, Pass::Kind::kWeightGradients));
  }

  // The hot experts differ by layer, so that over a chunk's layers this work is even.
  void weight_gradients(const SplitBlock& block) {
    side_by_side(gather(block), exit(block, Pass::Kind::kWeightGradients) +
                                    entry(block, Pass::Kind::kWeightGradients));
  }

  // Each slice of a sequence needs the keys and values of the others, and owes them gradients.
  void attend(const Work& scores, bool is_backward) {
    if (scores.seconds() == 0) return;
    const int slices = plan_.grid.context;
    const double own = plan_.tokens() * model_.kv_width() * model_.value_size.real() /
                       std::min(plan_.grid.tensor, model_.kv_heads);
    const auto exchange = [&](Operation operation, double bytes) {
      return calls_.within(stage_, plan_.grid.slices(), kContextPart, operation, bytes);
    };
    if (plan_.gathers_context) {
      wait_for(exchange(Operation::kAllGather, own * slices));
      add(scores);
      if (is_backward) wait_for(exchange(Operation::kReduceScatter, own * slices));
      return;
    }
    side_by_side(exchange(Operation::kSendReceive, own * (slices - 1) * (is_backward ? 2 : 1)),
                 scores * (1 - 1.0 / slices));
    add(scores * (1.0 / slices));
  }

  void add(const Work& work) {
    if (phases.empty() || phases.back().collective != nullptr || phases.back().uneven != uneven_)
      phases.push_back({.uneven = uneven_});
    phases.back().work += work;
  }

  void side_by_side(const Task* collective, const Work& work) {
    collective == nullptr ? add(work) : phases.push_back({collective, work, uneven_});
  }

  void wait_for(const Task* collective) {
    if (collective != nullptr) phases.push_back({collective});
  }

  const TrainingPlan& plan_;
  const Transformer& model_;
  const Roofline& gpu_;
  StageCalls& calls_;
  int stage_;
  bool uneven_ = false;
};

}  // namespace

std::vector<Phase> phases_of(const TrainingPlan& plan, StageCalls& calls, int stage, Module module,
                             Pass::Kind kind) {
  PhaseWriter writer(plan, calls, stage);
  if (module.kind == Module::Kind::kHead) {
    writer.head(kind);
  } else if (module.kind != Module::Kind::kEmbedding) {
    writer.layer(module, kind);
  }
  return std::move(writer.phases);
}

// As Korthikanti et al. 2022 count them, but without dropout's masks or the matrix of scores.
double kept_activations(const TrainingPlan& plan, Module module, bool recomputed) {
  const Transformer& model = plan.model;
  const int shards = plan.grid.tensor;
  if (module.kind == Module::Kind::kEmbedding) return 0;
  if (module.kind == Module::Kind::kHead) return 4 * plan.tokens() * model.vocabulary / shards;
  const double input = plan.activations() * plan.own_share();
  if (recomputed) return input;
  const bool routes = module.kind == Module::Kind::kExpertLayer;
  const Block mlp = routes ? model.expert_mlp(model.shared_experts) : model.dense_mlp();
  double values = plan.tokens() *
                  (inner_width(model.attention().shard(shards)) + inner_width(mlp.shard(shards)));
  if (routes) {
    values += routed_rows(plan) *
              (model.hidden + inner_width(model.expert_mlp().shard(plan.grid.expert_tensor)));
  }
  return 4 * input + values * plan.gpu.weight_size(model);
}

}  // namespace fabricsim
