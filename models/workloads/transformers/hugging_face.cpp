// Reads a model's dimensions from the config.json that Hugging Face Transformers saves.
#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "models/workloads/transformers/transformer.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

class ModelConfig {
 public:
  explicit ModelConfig(const std::string& path) : path_(path) {
    const TextFile file(path);
    try {
      json_ = nlohmann::json::parse(file.text());
    } catch (const nlohmann::json::exception& problem) {
      throw error(fmt::format("this is not JSON: {}", problem.what()));
    }
  }

  bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }

  int count(const char* key, int least = 1, int most = 1 << 20) const {
    if (!has(key)) throw error(fmt::format("'{}' is missing", key));
    const double value = json_[key].is_number() ? json_[key].get<double>() : -1;
    if (value >= least && value <= most && value == static_cast<int>(value))
      return static_cast<int>(value);
    throw error(fmt::format("'{}' must be a whole number from {} to {}", key, least, most));
  }

  int count_or(const char* key, int otherwise, int least = 1) const {
    return has(key) ? count(key, least, 1 << 24) : otherwise;
  }

  bool flag(const char* key, bool otherwise = false) const {
    if (!has(key)) return otherwise;
    if (!json_[key].is_boolean()) throw error(fmt::format("'{}' must be true or false", key));
    return json_[key];
  }

  std::string type() const {
    if (has("model_type") && json_["model_type"].is_string()) return json_["model_type"];
    throw error("'model_type' is missing, so this is not a model's config.json");
  }

  // For a key whose other values describe what is not modelled.
  void expect(const char* key, const nlohmann::json& usual) const {
    if (has(key) && json_[key] != usual)
      throw error(fmt::format("'{}' is supported only as {}", key, usual.dump()));
  }

  // Of the layers, those with sliding attention.
  double windowed_share(double otherwise) const {
    if (!has("layer_types") || json_["layer_types"].empty()) return otherwise;
    const nlohmann::json& types = json_["layer_types"];
    return static_cast<double>(std::count(types.begin(), types.end(), "sliding_attention")) /
           static_cast<double>(types.size());
  }

  InputError error(std::string_view cause) const {
    return InputError(fmt::format("{}: {}", path_, cause));
  }

 private:
  std::string path_;
  nlohmann::json json_;
};

Transformer read_gpt2(const ModelConfig& config) {
  Transformer model{.style = Transformer::Style::gpt(),
                    .layers = config.count("n_layer", 1, 10'000),
                    .hidden = config.count("n_embd"),
                    .heads = config.count("n_head"),
                    .vocabulary = config.count("vocab_size", 1, 1 << 24),
                    .context = config.count_or("n_positions", 1024)};
  model.ffn_hidden = config.count_or("n_inner", 4 * model.hidden);
  model.kv_heads = model.heads;
  return model;
}

Transformer read_llama(const ModelConfig& config) {
  // The longest context is for serving; models are trained on shorter ones.
  constexpr int kLongestUsualSequence = 8192;
  Transformer model{.layers = config.count("num_hidden_layers", 1, 10'000),
                    .hidden = config.count("hidden_size"),
                    .ffn_hidden = config.count("intermediate_size"),
                    .heads = config.count("num_attention_heads"),
                    .vocabulary = config.count("vocab_size", 1, 1 << 24),
                    .context = config.count_or("max_position_embeddings", 2048),
                    .head_width = config.count_or("head_dim", 0)};
  model.context = std::min(model.context, kLongestUsualSequence);
  model.kv_heads = config.count_or("num_key_value_heads", model.heads);
  model.style.tied_embeddings = config.flag("tie_word_embeddings");
  model.style.qkv_biases = model.style.output_bias = config.flag("attention_bias");
  model.style.mlp_biases = config.flag("mlp_bias");
  if (config.has("sliding_window") && config.flag("use_sliding_window", true)) {
    model.window = config.count_or("sliding_window", 0);
    model.windowed_share = config.windowed_share(1);
  }
  return model;
}

Transformer with_experts(Transformer model, const ModelConfig& config, const char* count_key) {
  model.experts = config.count(count_key, 1, 1 << 16);
  model.experts_per_token = config.count("num_experts_per_tok", 1, model.experts);
  model.expert_hidden = config.count_or("moe_intermediate_size", 0);
  return model;
}

Transformer read_mixtral(const ModelConfig& config) {
  return with_experts(read_llama(config), config, "num_local_experts");
}

Transformer read_qwen2(const ModelConfig& config) {
  Transformer model = read_llama(config);
  model.style.qkv_biases = true;
  return model;
}

Transformer read_qwen3(const ModelConfig& config) {
  Transformer model = read_llama(config);
  model.style.head_norms = true;
  return model;
}

Transformer read_qwen3_moe(const ModelConfig& config) {
  config.expect("decoder_sparse_step", 1);
  config.expect("mlp_only_layers", nlohmann::json::array());
  return with_experts(read_qwen3(config), config,
                      config.has("num_local_experts") ? "num_local_experts" : "num_experts");
}

Transformer read_deepseek(const ModelConfig& config) {
  config.expect("moe_layer_freq", 1);
  Transformer model = with_experts(read_llama(config), config, "n_routed_experts");
  model.head_width = config.count("qk_nope_head_dim");
  model.latent = {config.count_or("q_lora_rank", 0, 0), config.count("kv_lora_rank"),
                  config.count("qk_rope_head_dim"), config.count("v_head_dim")};
  model.shared_experts = config.count_or("n_shared_experts", 0, 0);
  model.dense_layers = config.count_or("first_k_dense_replace", 0, 0);
  model.expert_groups = config.count_or("n_group", 1);
  model.groups_per_token = config.count_or("topk_group", model.expert_groups);
  return model;
}

Transformer read_gpt_oss(const ModelConfig& config) {
  Transformer model = read_mixtral(config);
  model.style.qkv_biases = model.style.output_bias = config.flag("attention_bias", true);
  model.style.mlp_biases = model.style.sinks = true;
  if (model.window > 0) model.windowed_share = config.windowed_share(0.5);
  return model;
}

struct ModelType {
  std::string_view name;
  Transformer (*read)(const ModelConfig&);
};

constexpr auto kModelTypes = std::to_array<ModelType>({{"gpt2", read_gpt2},
                                                       {"llama", read_llama},
                                                       {"mistral", read_llama},
                                                       {"mixtral", read_mixtral},
                                                       {"qwen2", read_qwen2},
                                                       {"qwen3", read_qwen3},
                                                       {"qwen3_moe", read_qwen3_moe},
                                                       {"deepseek_v2", read_deepseek},
                                                       {"deepseek_v3", read_deepseek},
                                                       {"kimi_k2", read_deepseek},
                                                       {"gpt_oss", read_gpt_oss}});

}  // namespace

Transformer read_hugging_face(const std::string& path) {
  const ModelConfig config(path);
  const std::string type = config.type();
  const auto* const known = std::ranges::find(kModelTypes, type, &ModelType::name);
  if (known == kModelTypes.end()) {
    throw config.error(
        fmt::format("the architecture '{}' is not supported; use one of type {}, or give the "
                    "dimensions as keys",
                    type, one_of(names_of(kModelTypes))));
  }
  Transformer model = known->read(config);
  model.name = fmt::format("a {} model", type);
  return model;
}

}  // namespace fabricsim
