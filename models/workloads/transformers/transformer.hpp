// A decoder-only transformer: its parameters, its FLOPs and its KV cache.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sim/parameters/parameters.hpp"

namespace fabricsim {

// Counts are doubles, which hold them exactly and cannot overflow.
struct Transformer {
  // GPT has biases, layer norms, learned positions, and one table for input and output. Llama has a
  // gated MLP, RMS norms, rotary positions, and a table for each.
  enum class Family : std::uint8_t { kGpt, kLlama };

  std::string name;
  Family family = Family::kGpt;
  int layers = 0;
  int hidden = 0;
  int ffn_hidden = 0;
  int heads = 0;
  int kv_heads = 0;
  int vocabulary = 0;
  int context = 0;  // the tokens in a sequence that it was trained on
  int experts = 1;
  int experts_per_token = 1;
  Bytes value_size = 2_B;

  double parameters() const;

  // Of one layer: what every token uses (attention, norms and router), and one MLP or expert.
  double shared_parameters() const;
  double mlp_parameters() const;

  double embedding_parameters() const;

  // With the output table, unless that is the embedding's and `beside_embedding`.
  double head_parameters(bool beside_embedding) const;

  // Of one token's forward pass through one layer, or through the head.
  double attention_flops(int sequence) const;

  double mlp_flops() const { return 2 * mlp_parameters() * experts_per_token; }

  double head_flops() const { return 2.0 * vocabulary * hidden; }

  // In bytes, over all layers.
  double cache_per_token() const { return 2 * kv_width() * layers * value_size.real(); }

 private:
  double kv_width() const { return static_cast<double>(hidden) / heads * kv_heads; }

  double norm_parameters() const { return (family == Family::kGpt ? 2.0 : 1.0) * hidden; }
};

// A preset, and the dimensions that replace its own.
class TransformerSettings {
 public:
  void declare(const Parameters& parameters);

  // `prefix` is that of the job's keys. Throws a SettingError.
  Transformer resolve(const std::string& prefix) const;

 private:
  Transformer preset_;
  std::optional<int> layers_;
  std::optional<int> hidden_;
  std::optional<int> ffn_hidden_;
  std::optional<int> heads_;
  std::optional<int> kv_heads_;
};

struct Gpu {
  double teraflops = 989;  // an H100 SXM's dense BF16 peak
  double efficiency = 0.5;

  void declare(const Parameters& parameters);

  Time time_for(double flops) const;
};

}  // namespace fabricsim
