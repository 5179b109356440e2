#include "models/workloads/transformers/gradient_sync.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace fabricsim {
namespace {

constexpr std::uint32_t kWeightStream = 0;

// A 32-bit copy of the weight, and Adam's two moments.
constexpr double kOptimizerBytes = 12;

bool gives_gradients(const Pass& pass) {
  return pass.kind == Pass::Kind::kBackward || pass.kind == Pass::Kind::kWeightGradients;
}

}  // namespace

GradientSync::GradientSync(const TrainingPlan& plan, StageCalls& calls, TaskChain& chain, int stage,
                           std::span<const Pass> passes)
    : plan_(plan), calls_(calls), chain_(chain), stage_(stage) {
  for (const Pass& pass : passes) {
    if (!chunks_.contains(pass.chunk)) add_chunk(pass.chunk);
    if (gives_gradients(pass)) ++chunks_[pass.chunk].reductions_left;
  }
}

std::array<std::vector<double>, 2> GradientSync::tensors_of(Module module) const {
  const Transformer& model = plan_.model;
  const bool routes = module.kind == Module::Kind::kExpertLayer;
  std::vector<double> common = model.layer_tensors(routes);
  if (module.kind == Module::Kind::kEmbedding) common = {model.embedding_parameters()};
  if (module.kind == Module::Kind::kHead)
    common = {model.head_parameters(plan_.pipeline.stages == 1)};
  for (double& tensor : common) tensor /= plan_.grid.tensor;
  if (!routes) return {common};
  const Block expert = model.expert_mlp();
  const double held = 1.0 * model.experts / plan_.grid.expert_holders().span();
  return {common, {held * (expert.parameters() - expert.exit.size()), held * expert.exit.size()}};
}

// As in Megatron-LM, a bucket closes after the tensor that fills it, and by default is large enough
// to keep a ring's messages large. Only the first chunk ends the step, so the others need but one.
void GradientSync::add_chunk(int index) {
  const bool is_cut = plan_.zero >= 2 || (index == 0 && plan_.overlap);
  const double usual = is_cut ? 1e6 * std::max(plan_.grid.copies(false).size, 40) : INFINITY;
  const double full = plan_.bucket ? plan_.bucket->real() / plan_.gradient_size.real() : usual;
  const std::vector<Module> modules = plan_.modules_of(index);
  Chunk& chunk = chunks_[index];
  chunk.modules.resize(modules.size());
  ByHolders filled{};
  for (int at = static_cast<int>(modules.size()) - 1; at >= 0; --at) {
    const auto tensors = tensors_of(modules[at]);
    for (const bool of_experts : {true, false}) {
      const auto close = [&] {
        chunk.buckets.push_back({of_experts, std::exchange(filled[of_experts], 0), at});
      };
      for (const double tensor : tensors[of_experts] | std::views::reverse) {
        chunk.modules[at][of_experts] += tensor;
        filled[of_experts] += tensor;
        if (filled[of_experts] >= full) close();
      }
      if (at == 0 && filled[of_experts] > 0) close();
    }
  }
}

Among GradientSync::sharers(bool of_experts) const {
  const Among copies = plan_.grid.copies(of_experts);
  const int span = std::lcm(plan_.zero_group * plan_.grid.tensor, copies.stride);
  return {copies.stride, span / copies.stride};
}

double GradientSync::parameters(bool sharded) const {
  double sum = 0;
  for (const auto& [index, chunk] : chunks_) {
    for (const Bucket& bucket : chunk.buckets)
      sum += bucket.parameters / (sharded ? sharers(bucket.of_experts).size : 1);
  }
  return sum;
}

double GradientSync::state_bytes() const {
  return parameters(plan_.zero >= 3) * plan_.model.value_size.real() +
         parameters(plan_.zero >= 2) * plan_.gradient_size.real() +
         own_parameters() * kOptimizerBytes;
}

void GradientSync::start_step() {
  for (auto& [index, chunk] : chunks_) {
    if (!gathers_ahead()) return;
    for (Bucket& bucket : chunk.buckets | std::views::reverse) {
      gather(bucket.of_experts, bucket.parameters);
      bucket.gathered = launched_;
    }
  }
}

bool GradientSync::reduces(const Pass& pass) const {
  return gives_gradients(pass) && (plan_.zero >= 2 || chunks_.at(pass.chunk).reductions_left == 1);
}

bool GradientSync::attends(const Pass& pass) const {
  if (plan_.grid.copies(false).size == 1 && plan_.grid.copies(true).size == 1) return false;
  return plan_.zero == 3 || (plan_.overlap && reduces(pass)) ||
         (gathers_ahead() && !chunks_.at(pass.chunk).has_run);
}

void GradientSync::before(const Pass& pass, int module) {
  const Chunk& chunk = chunks_.at(pass.chunk);
  if (gathers_ahead() && !chunk.has_run) {
    const auto needed = std::ranges::find_if(
        chunk.buckets, [&](const Bucket& bucket) { return bucket.last_module <= module; });
    if (needed != chunk.buckets.end()) await(needed->gathered);
  }
  if (plan_.zero != 3 || pass.kind == Pass::Kind::kWeightGradients) return;

  // With overlap, the next module's weights travel while this one computes.
  const bool is_forward = pass.kind == Pass::Kind::kForward;
  const int way = is_forward ? 1 : -1;
  const auto exists = [&](int at) { return at >= 0 && at < std::ssize(chunk.modules); };
  const auto fetch = [&](int at) {
    for (const bool of_experts : {false, true}) gather(of_experts, chunk.modules[at][of_experts]);
    prefetched_[is_forward] = launched_;
  };
  if (!plan_.overlap || !exists(module - way)) fetch(module);
  const std::optional<TaskId> needed = prefetched_[is_forward];
  if (plan_.overlap && exists(module + way)) fetch(module + way);
  await(needed);
}

void GradientSync::after(const Pass& pass, int module) {
  if (!plan_.overlap || !reduces(pass)) return;
  const Chunk& chunk = chunks_.at(pass.chunk);
  for (const Bucket& bucket :
       std::ranges::equal_range(chunk.buckets, module, std::greater(), &Bucket::last_module))
    reduce(bucket, chunk.reductions_left == 1);
}

void GradientSync::end_pass(const Pass& pass) {
  Chunk& chunk = chunks_.at(pass.chunk);
  if (!plan_.overlap && plan_.zero >= 2 && reduces(pass)) {
    for (const Bucket& bucket : chunk.buckets) reduce(bucket, chunk.reductions_left == 1);
    await(launched_);
  }
  chunk.has_run = true;
  if (gives_gradients(pass)) --chunk.reductions_left;
}

void GradientSync::finish_gradients() {
  for (const auto& [index, chunk] : chunks_) {
    if (plan_.overlap || plan_.zero >= 2) break;
    for (const Bucket& bucket : chunk.buckets) reduce(bucket, true);
  }
  await(launched_);

  // Two stages hold the same weights if micro-batches go both ways, or if the tables are tied.
  const PipelineShape& shape = plan_.pipeline;
  const int own = chunks_.begin()->first;
  int twin = plan_.schedule->stage_of(shape, own, 0) +
             plan_.schedule->stage_of(shape, own, shape.micro_batches - 1) - stage_;
  double shared = own_parameters();
  if (twin == stage_ && plan_.model.style.tied_embeddings) {
    if (chunks_.contains(0)) twin = plan_.schedule->stage_of(shape, shape.chunks() - 1, 0);
    if (chunks_.contains(shape.chunks() - 1)) twin = plan_.schedule->stage_of(shape, 0, 0);
    shared = plan_.model.output_table().size() / plan_.grid.tensor;
  }
  if (const Task* sum = calls_.between(stage_, twin, shared * plan_.gradient_size.real()))
    chain_.then(*sum);
}

void GradientSync::finish_step() {
  if (plan_.zero == 0 || plan_.zero == 3 || gathers_ahead()) return;
  for (const auto& [index, chunk] : chunks_) {
    for (const Bucket& bucket : chunk.buckets) gather(bucket.of_experts, bucket.parameters);
  }
  await(launched_);
}

// With hybrid sharding, the groups then sum their shards, once a step.
void GradientSync::reduce(const Bucket& bucket, bool is_last) {
  const Among copies = plan_.grid.copies(bucket.of_experts);
  const Among group = plan_.zero == 0 ? Among{copies.stride, 1} : sharers(bucket.of_experts);
  const double bytes = bucket.parameters * plan_.gradient_size.real();
  launch(group, Operation::kReduceScatter, bytes);
  if (is_last)
    launch({group.span(), copies.size / group.size}, Operation::kAllReduce, bytes / group.size);
}

void GradientSync::gather(bool of_experts, double parameters) {
  launch(sharers(of_experts), Operation::kAllGather, parameters * plan_.model.value_size.real());
}

void GradientSync::launch(Among among, Operation operation, double bytes) {
  const Task* const collective = calls_.within(stage_, among, kDataPart, operation, bytes);
  if (collective == nullptr) return;
  Task queued = *collective;
  queued.stream = kWeightStream;
  launched_ = chain_.beside(std::move(queued));
}

// The stream runs in order, so what came before the last one awaited has ended.
void GradientSync::await(std::optional<TaskId> task) {
  if (task <= awaited_) return;
  chain_.await(*task, "data wait");
  awaited_ = task;
}

}  // namespace fabricsim
