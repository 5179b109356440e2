// A decoder-only transformer: its matrices, its parameters, its FLOPs and its KV cache.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/parameters/parameters.hpp"

namespace fabricsim {

// Counts are doubles, which hold them exactly and cannot overflow.
struct Matrix {
  double inputs;
  double outputs;
  bool is_split = true;  // among tensor-parallel ranks; otherwise each has all of it

  double size() const { return inputs * outputs; }

  Matrix transposed() const { return {outputs, inputs, is_split}; }
};

// Attention or an MLP: matrices that widen a token, some work on the result, and one that narrows
// it.
struct Block {
  std::vector<Matrix> entry;
  Matrix exit;
  double vectors = 0;  // parameters in biases and norms

  double parameters() const;

  // One rank's part: some columns of the first matrices, and some rows of the last.
  Block shard(int ranks) const;
};

struct Transformer {
  struct Style {
    bool gated_mlp = true;
    bool tied_embeddings = false;
    bool learned_positions = false;
    bool norm_biases = false;
    bool qkv_biases = false;
    bool output_bias = false;
    bool mlp_biases = false;
    bool head_norms = false;  // of queries and keys
    bool sinks = false;       // a logit for each head

    static constexpr Style llama() { return {}; }

    static constexpr Style gpt() { return {false, true, true, true, true, true, true}; }

    bool operator==(const Style&) const = default;
  };

  // Multi-head latent attention (DeepSeek-V2), which caches one narrow vector for all heads.
  struct Latent {
    int query_rank = 0;  // 0 if queries are not compressed
    int kv_rank = 0;     // 0 for ordinary attention
    int rotary_width = 0;
    int value_width = 0;
  };

  std::string name;
  Style style;
  int layers = 0;
  int hidden = 0;
  int ffn_hidden = 0;
  int heads = 0;
  int kv_heads = 0;
  int vocabulary = 0;
  int context = 0;     // the tokens in a sequence that it was trained on
  int head_width = 0;  // of a query, without its rotary part; 0 for hidden / heads
  Latent latent;
  int window = 0;  // of sliding attention, which `windowed_share` of the layers have
  double windowed_share = 0;
  int experts = 1;
  int experts_per_token = 1;
  int expert_hidden = 0;  // 0 for ffn_hidden
  int shared_experts = 0;
  int dense_layers = 0;   // the first ones, which have no experts
  int expert_groups = 1;  // a token's experts lie in `groups_per_token` of these
  int groups_per_token = 1;
  Bytes value_size = 2_B;

  bool has_experts(int layer) const { return experts > 1 && layer >= dense_layers; }

  int expert_layers() const { return experts > 1 ? layers - dense_layers : 0; }

  Block attention() const;

  Block dense_mlp() const { return mlp(ffn_hidden); }

  Block expert_mlp(int count = 1) const {
    return mlp(1.0 * count * (expert_hidden > 0 ? expert_hidden : ffn_hidden));
  }

  Matrix router() const { return {1.0 * hidden, 1.0 * experts, false}; }

  Matrix output_table() const { return {1.0 * hidden, 1.0 * vocabulary}; }

  // Of each tensor of a layer, in the order of use and without the routed experts.
  std::vector<double> layer_tensors(bool with_experts) const;

  double embedding_parameters() const;

  // With the output table, unless that is the embedding's and `beside_embedding`.
  double head_parameters(bool beside_embedding) const;

  double parameters() const;

  // The keys that a query sees, in the mean layer, when `position` tokens precede it.
  double keys_at(double position) const;

  // The same, in the mean over a sequence with a causal mask.
  double mean_keys(double sequence) const;

  // Of one query, for its scores and their sum over so many keys.
  double score_flops(double keys) const;

  // Of one token's forward pass through the whole model.
  double flops_per_token(double sequence) const;

  // The values in one token's keys and values, and what a layer caches of them.
  double kv_width() const;
  double cache_width() const;

 private:
  Block mlp(double width) const;
  double key_width() const;
  double value_width() const;

  double norm_parameters() const { return (style.norm_biases ? 2.0 : 1.0) * hidden; }
};

// A Hugging Face config.json. Throws an InputError.
Transformer read_hugging_face(const std::string& path);

// A preset or a file, and the dimensions that replace its own.
class TransformerSettings {
 public:
  void declare(const Parameters& parameters);

  // `prefix` is that of the job's keys. Throws a SettingError.
  Transformer resolve(const std::string& prefix) const;

 private:
  void choose_model(const Parameters& parameters);
  void declare_style(const Parameters& parameters);
  void declare_experts(const Parameters& parameters);

  Transformer preset_;
  std::optional<int> layers_;
  std::optional<int> hidden_;
  std::optional<int> ffn_hidden_;
  std::optional<int> heads_;
  std::optional<int> kv_heads_;
};

}  // namespace fabricsim
