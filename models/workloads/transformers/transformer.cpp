#include "models/workloads/transformers/transformer.hpp"

#include <algorithm>
#include <numeric>

namespace fabricsim {

double Block::parameters() const {
  double sum = exit.size() + vectors;
  for (const Matrix& matrix : entry) sum += matrix.size();
  return sum;
}

Block Block::shard(int ranks) const {
  Block part = *this;
  for (Matrix& matrix : part.entry) matrix.outputs /= matrix.is_split ? ranks : 1;
  part.exit.inputs /= ranks;
  return part;
}

double Transformer::key_width() const {
  return (head_width > 0 ? head_width : 1.0 * hidden / heads) + latent.rotary_width;
}

double Transformer::value_width() const {
  return latent.kv_rank > 0 ? latent.value_width : key_width();
}

double Transformer::kv_width() const { return kv_heads * (key_width() + value_width()); }

double Transformer::cache_width() const {
  return latent.kv_rank > 0 ? latent.kv_rank + latent.rotary_width : kv_width();
}

Block Transformer::attention() const {
  const double width = hidden;
  const double queries = heads * key_width();
  Block block{.exit = {heads * value_width(), width}, .vectors = norm_parameters()};
  if (latent.kv_rank == 0) {
    block.entry = {{width, queries + kv_width()}};
  } else {
    block.entry = {{width, latent.query_rank + cache_width(), false},
                   {latent.query_rank > 0 ? latent.query_rank : width, queries},
                   {1.0 * latent.kv_rank, kv_width() - 1.0 * kv_heads * latent.rotary_width}};
    block.vectors += latent.query_rank + latent.kv_rank;
  }
  if (style.qkv_biases) block.vectors += block.entry.front().outputs;
  if (style.output_bias) block.vectors += width;
  if (style.head_norms) block.vectors += 2 * key_width();
  if (style.sinks) block.vectors += heads;
  return block;
}

Block Transformer::mlp(double width) const {
  const double widened = style.gated_mlp ? 2 * width : width;
  return {
      {{1.0 * hidden, widened}}, {width, 1.0 * hidden}, style.mlp_biases ? widened + hidden : 0};
}

std::vector<double> Transformer::layer_tensors(bool with_experts) const {
  std::vector<double> tensors;
  const auto add = [&](const Block& block) {
    tensors.push_back(block.parameters() - block.exit.size());
    tensors.push_back(block.exit.size());
  };
  add(attention());
  tensors.back() += norm_parameters();
  if (with_experts) tensors.push_back(router().size() + (style.sinks ? experts : 0));
  if (!with_experts) add(dense_mlp());
  if (with_experts && shared_experts > 0) add(expert_mlp(shared_experts));
  return tensors;
}

double Transformer::embedding_parameters() const {
  if (vocabulary == 0) return 0;
  return 1.0 * (vocabulary + (style.learned_positions ? context : 0)) * hidden;
}

double Transformer::head_parameters(bool beside_embedding) const {
  if (vocabulary == 0) return 0;
  return norm_parameters() +
         (style.tied_embeddings && beside_embedding ? 0 : output_table().size());
}

namespace {

// Of all layers, counting so many of each one's routed experts.
double layer_parameters(const Transformer& model, int routed) {
  const auto sum = [&](bool with_experts) {
    const std::vector<double> tensors = model.layer_tensors(with_experts);
    return std::accumulate(tensors.begin(), tensors.end(), 0.0);
  };
  return (model.layers - model.expert_layers()) * sum(false) +
         model.expert_layers() * (sum(true) + routed * model.expert_mlp().parameters());
}

}  // namespace

double Transformer::parameters() const {
  return embedding_parameters() + layer_parameters(*this, experts) + head_parameters(true);
}

double Transformer::keys_at(double position) const {
  return position - windowed_share * std::max(position - window, 0.0);
}

double Transformer::mean_keys(double sequence) const {
  const double beyond = std::max(sequence - window, 0.0);
  return (sequence - windowed_share * beyond * beyond / sequence) / 2;
}

double Transformer::score_flops(double keys) const {
  return 2 * keys * heads * (key_width() + value_width());
}

double Transformer::flops_per_token(double sequence) const {
  return 2 * (layer_parameters(*this, experts_per_token) + output_table().size()) +
         layers * score_flops(mean_keys(sequence));
}

}  // namespace fabricsim
