#include "nn/gpt2_config.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace throng {
namespace {

constexpr int kLargestSize = 1 << 24;

/// Reads the keys of a config, taking a null as an absent key.
class Fields {
 public:
  Fields(const Json& json, const std::string& origin) : json_(json), origin_(origin) {}

  template <class T>
  [[nodiscard]] T get(const char* key, T absent) const {
    const auto found = json_.find(key);
    if (found == json_.end() || found->is_null()) return absent;
    if constexpr (std::is_same_v<T, int>) {
      require(found->is_number_integer() && std::abs(found->get<double>()) <= kLargestSize,
              "{}: {} is {}, and a whole number up to {} is needed", origin_, key, found->dump(),
              kLargestSize);
    }
    try {
      return found->get<T>();
    } catch (const Json::exception&) {
      fail("{}: {} cannot be {}", origin_, key, found->dump());
    }
  }

 private:
  const Json& json_;
  const std::string& origin_;
};

/// The double that prints as the float does: 0.1 rather than 0.10000000149.
double shortest(float value) { return Json::parse(fmt::format("{}", value)).get<double>(); }

}  // namespace

Gpt2Config Gpt2Config::from_json(const Json& json, const std::string& origin) {
  const Fields fields(json, origin);
  const auto type = fields.get<std::string>("model_type", "");
  require(type == "gpt2", R"({}: model_type is "{}", and only "gpt2" models can be loaded)", origin, type);
  const auto activation = fields.get<std::string>("activation_function", "gelu_new");
  require(activation == "gelu_new" || activation == "gelu_pytorch_tanh" || activation == "gelu_fast",
          "{}: activation_function is {}, and only the tanh form of GELU (gelu_new) is supported", origin,
          activation);
  require(!fields.get("add_cross_attention", false), "{}: add_cross_attention is not supported", origin);

  Gpt2Config config;
  config.vocabulary = fields.get("vocab_size", config.vocabulary);
  config.positions = fields.get("n_positions", config.positions);
  config.width = fields.get("n_embd", config.width);
  config.layers = fields.get("n_layer", 12);  // An absent key means the value of GPT-2 itself.
  config.heads = fields.get("n_head", config.heads);
  config.inner = fields.get("n_inner", 4 * config.width);
  config.norm_epsilon = fields.get("layer_norm_epsilon", config.norm_epsilon);
  config.embedding_dropout = fields.get("embd_pdrop", config.embedding_dropout);
  config.attention_dropout = fields.get("attn_pdrop", config.attention_dropout);
  config.residual_dropout = fields.get("resid_pdrop", config.residual_dropout);
  config.end_token = fields.get("eos_token_id", -1);
  // Small models often keep GPT-2's default here, which they can never produce.
  if (config.end_token >= config.vocabulary) config.end_token = -1;
  config.tied = fields.get("tie_word_embeddings", true);
  config.scale_by_head_width = fields.get("scale_attn_weights", true);
  config.scale_by_depth = fields.get("scale_attn_by_inverse_layer_idx", false);
  config.validate(origin);
  return config;
}

Json Gpt2Config::to_json() const {
  const Json end = end_token < 0 ? Json() : Json(end_token);
  return {{"model_type", "gpt2"},
          {"architectures", Json::array({"GPT2LMHeadModel"})},
          {"activation_function", "gelu_new"},
          {"vocab_size", vocabulary},
          {"n_positions", positions},
          {"n_embd", width},
          {"n_layer", layers},
          {"n_head", heads},
          {"n_inner", inner},
          {"layer_norm_epsilon", shortest(norm_epsilon)},
          {"embd_pdrop", shortest(embedding_dropout)},
          {"attn_pdrop", shortest(attention_dropout)},
          {"resid_pdrop", shortest(residual_dropout)},
          {"bos_token_id", end},
          {"eos_token_id", end},
          {"tie_word_embeddings", tied},
          {"scale_attn_weights", scale_by_head_width},
          {"scale_attn_by_inverse_layer_idx", scale_by_depth}};
}

void Gpt2Config::validate(const std::string& origin) const {
  constexpr int kMostLayers = 1024;
  for (const auto& [what, size] : {std::pair{"vocabulary size", vocabulary},
                                   {"number of positions", positions},
                                   {"width", width},
                                   {"number of layers", layers},
                                   {"number of heads", heads},
                                   {"inner width", inner}}) {
    require(size > 0, "{}: the {} is {}, and it must be positive", origin, what, size);
  }
  require(layers <= kMostLayers, "{}: there are {} layers, and the limit is {}", origin, layers, kMostLayers);
  require(width % heads == 0, "{}: the width {} is not a multiple of the {} heads", origin, width, heads);
  require(norm_epsilon > 0 && std::isfinite(norm_epsilon), "{}: the layer norm's epsilon must be positive",
          origin);
  for (const float rate : {embedding_dropout, attention_dropout, residual_dropout})
    require(rate >= 0 && rate < 1, "{}: a dropout rate is {}, and it must lie in [0, 1)", origin, rate);
  require(end_token >= -1 && end_token < vocabulary, "{}: the end token {} lies outside the vocabulary of {}",
          origin, end_token, vocabulary);
}

float Gpt2Config::attention_scale(int layer) const {
  const float scale = scale_by_head_width ? 1 / std::sqrt(static_cast<float>(head_width())) : 1;
  return scale_by_depth ? scale / static_cast<float>(layer + 1) : scale;
}

std::vector<Gpt2Parameter> gpt2_parameters(const Gpt2Config& config) {
  const int64_t width = config.width;
  std::vector<Gpt2Parameter> parameters = {{"transformer.wte.weight", {config.vocabulary, width}},
                                           {"transformer.wpe.weight", {config.positions, width}}};
  const auto add = [&](const std::string& module, const Shape& weight) {
    parameters.push_back({module + ".weight", weight});
    parameters.push_back({module + ".bias", {weight.back()}});
  };
  for (int layer = 0; layer < config.layers; ++layer) {
    const std::string block = fmt::format("transformer.h.{}.", layer);
    add(block + "ln_1", {width});
    add(block + "attn.c_attn", {width, 3 * width});
    add(block + "attn.c_proj", {width, width});
    add(block + "ln_2", {width});
    add(block + "mlp.c_fc", {width, config.inner});
    add(block + "mlp.c_proj", {config.inner, width});
  }
  add("transformer.ln_f", {width});
  if (!config.tied) parameters.push_back({config.output_name(), {config.vocabulary, width}});
  return parameters;
}

}  // namespace throng
