// The sizes of a GPT-2-family model, and the list of its parameters.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/json.hpp"
#include "data/safetensors.hpp"

namespace throng {

/// The defaults are DistilGPT2's.
struct Gpt2Config {
  int vocabulary = 50257;
  int positions = 1024;
  int width = 768;
  int layers = 6;
  int heads = 12;
  int inner = 3072;  ///< The width of the feed-forward layer.
  float norm_epsilon = 1e-5F;
  float embedding_dropout = 0.1F;
  float attention_dropout = 0.1F;
  float residual_dropout = 0.1F;
  int32_t end_token = 50256;  ///< -1 if the model has none.
  bool tied = true;           ///< Whether the output layer is the token embedding.
  bool scale_by_head_width = true;
  bool scale_by_depth = false;

  /// Reads the contents of a `config.json`, and refuses a model that Throng would compute wrongly.
  static Gpt2Config from_json(const Json& json, const std::string& origin);
  [[nodiscard]] Json to_json() const;
  /// Fails unless the sizes fit together. `origin` names their source in the message.
  void validate(const std::string& origin) const;

  [[nodiscard]] int head_width() const { return width / heads; }
  /// What multiplies the product of a query and a key in this layer.
  [[nodiscard]] float attention_scale(int layer) const;
  /// The name of the output layer's weights, whose shape is [vocabulary, width].
  [[nodiscard]] const char* output_name() const { return tied ? "transformer.wte.weight" : "lm_head.weight"; }

  bool operator==(const Gpt2Config&) const = default;
};

/// A parameter as Hugging Face stores it, such as `transformer.h.0.attn.c_attn.weight`. The matrices inside
/// the blocks are [inputs, outputs]; the embeddings and `lm_head.weight` are [rows, width].
struct Gpt2Parameter {
  std::string name;
  Shape shape;
};

/// In the order of the forward pass.
std::vector<Gpt2Parameter> gpt2_parameters(const Gpt2Config& config);

}  // namespace throng
