#include "models/workloads/transformers/transformer.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "models/analytic/link_model.hpp"

namespace fabricsim {
namespace {

using Family = Transformer::Family;

constexpr int kUsualHeadWidth = 128;

// From Brown et al. 2020, table 2.1; Grattafiori et al. 2024, table 3; Jiang et al. 2024, table 1.
// The first gives 5140 for the 13B model, whose 40 heads of 128 make 5120.
std::vector<Transformer> transformer_presets() {
  return {{"custom", Family::kGpt, 0, 0, 0, 0, 0, 50'257, 2048},
          {"gpt_13b", Family::kGpt, 40, 5120, 20'480, 40, 40, 50'257, 2048},
          {"gpt_175b", Family::kGpt, 96, 12'288, 49'152, 96, 96, 50'257, 2048},
          {"llama3_70b", Family::kLlama, 80, 8192, 28'672, 64, 8, 128'256, 8192},
          {"llama3_405b", Family::kLlama, 126, 16'384, 53'248, 128, 8, 128'256, 8192},
          {"mixtral_8x7b", Family::kLlama, 32, 4096, 14'336, 32, 8, 32'000, 32'768, 8, 2}};
}

}  // namespace

double Transformer::shared_parameters() const {
  const double outputs = 2.0 * hidden + 2 * kv_width();  // of the projections Q, O, K and V
  const double router = experts > 1 ? static_cast<double>(hidden) * experts : 0;
  return outputs * hidden + (family == Family::kGpt ? outputs : 0) + 2 * norm_parameters() + router;
}

double Transformer::mlp_parameters() const {
  const double matrix = static_cast<double>(hidden) * ffn_hidden;
  return family == Family::kGpt ? 2 * matrix + ffn_hidden + hidden : 3 * matrix;
}

double Transformer::embedding_parameters() const {
  if (vocabulary == 0) return 0;
  return static_cast<double>(vocabulary + (family == Family::kGpt ? context : 0)) * hidden;
}

double Transformer::head_parameters(bool beside_embedding) const {
  if (vocabulary == 0) return 0;
  const bool tied = family == Family::kGpt && beside_embedding;
  return norm_parameters() + (tied ? 0 : static_cast<double>(vocabulary) * hidden);
}

double Transformer::parameters() const {
  return embedding_parameters() + layers * (shared_parameters() + experts * mlp_parameters()) +
         head_parameters(true);
}

// Two for each parameter, and the scores and their sum as Narayanan et al. 2021 count them.
double Transformer::attention_flops(int sequence) const {
  return 2 * shared_parameters() + 4.0 * sequence * hidden;
}

void TransformerSettings::declare(const Parameters& parameters) {
  preset_ = parameters.choose_named("model", transformer_presets(), "custom",
                                    "A preset; custom needs `layers` and `hidden`");
  const Limits<int> width{1, 1 << 20};
  const Parameters preset = parameters.following("job.model");
  preset.choose("architecture", preset_.family, {{"gpt", Family::kGpt}, {"llama", Family::kLlama}},
                "llama has a gated MLP, no biases, and separate input and output tables");
  parameters.add("layers", layers_, "Transformer layers; by default the preset's", {1, 10'000});
  parameters.add("hidden", hidden_, "The model's width; by default the preset's", width);
  parameters.add("ffn_hidden", ffn_hidden_,
                 "An MLP's inner width; by default the preset's, or 4 × hidden", width);
  parameters.add("heads", heads_, "Attention heads; by default the preset's, or hidden / 128",
                 width);
  parameters.add("kv_heads", kv_heads_, "Key and value heads; by default the preset's, or all",
                 width);
  preset.add("vocabulary", preset_.vocabulary, "With 0 there is no embedding and no head",
             {0, 1 << 24});
  preset.add("experts", preset_.experts, "MLPs in a layer", {1, 1 << 16});
  preset.add("experts_per_token", preset_.experts_per_token, "That each token goes to",
             {1, 1 << 16});
  parameters.add("value_size", preset_.value_size, "Of a weight, an activation or a cached value",
                 {1_B, 8_B});
}

Transformer TransformerSettings::resolve(const std::string& prefix) const {
  Transformer model = preset_;
  const bool custom = preset_.layers == 0;
  if (custom && !(layers_ && hidden_)) {
    throw SettingError(prefix + (layers_ ? "hidden" : "layers"),
                       "missing; give 'layers' and 'hidden', or a preset such as model = "
                       "\"llama3_70b\"");
  }
  model.layers = layers_.value_or(model.layers);
  model.hidden = hidden_.value_or(model.hidden);
  model.ffn_hidden = ffn_hidden_.value_or(custom ? 4 * model.hidden : model.ffn_hidden);
  model.heads = heads_.value_or(custom ? std::max(model.hidden / kUsualHeadWidth, 1) : model.heads);
  const bool grouped = preset_.kv_heads < preset_.heads;
  model.kv_heads = kv_heads_.value_or(grouped ? model.kv_heads : model.heads);
  if (model.heads % model.kv_heads != 0) {
    throw SettingError(prefix + (kv_heads_ ? "kv_heads" : "heads"),
                       fmt::format("{} heads cannot share {} key and value heads evenly",
                                   model.heads, model.kv_heads));
  }
  if (model.experts_per_token > model.experts) {
    throw SettingError(
        prefix + "experts_per_token",
        fmt::format("is {}, but 'experts' is {}", model.experts_per_token, model.experts));
  }
  if (custom) model.name = "a transformer";
  return model;
}

void Gpu::declare(const Parameters& parameters) {
  parameters.add("gpu_tflops", teraflops,
                 "A GPU's peak, in TFLOP/s; the default is an H100's in BF16", {1e-3, 1e9});
  parameters.add("efficiency", efficiency,
                 "The share of that peak that it reaches while it computes", {1e-3, 1.0});
}

Time Gpu::time_for(double flops) const { return to_time(flops / (teraflops * 1e12 * efficiency)); }

}  // namespace fabricsim
