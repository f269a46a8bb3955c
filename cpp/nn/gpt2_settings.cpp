#include "nn/gpt2_settings.hpp"

namespace throng {

Gpt2Config read_gpt2_sizes(const Settings& model, const Gpt2Config& defaults) {
  Gpt2Config sizes;
  sizes.vocabulary = model.small_integer("vocabulary", defaults.vocabulary, {257, 1000000});
  sizes.positions = model.small_integer("positions", defaults.positions, {2, 65536});
  sizes.width = model.small_integer("width", defaults.width, {1, 4096});
  sizes.layers = model.small_integer("layers", defaults.layers, {1, 96});
  sizes.heads = model.small_integer("heads", defaults.heads, {1, 256});
  sizes.inner = 4 * sizes.width;
  if (sizes.width % sizes.heads != 0) model.reject("heads", "must divide the width");
  return sizes;
}

void set_dropout(Gpt2Config& config, float rate) {
  config.embedding_dropout = config.attention_dropout = config.residual_dropout = rate;
}

AdamSettings read_adamw(const Settings& training) {
  const auto number = [&](const char* key, double fallback, Settings::Range<double> range) {
    return static_cast<float>(training.number(key, fallback, range));
  };
  return {.beta1 = number("beta1", 0.9, {0, 0.99999}),
          .beta2 = number("beta2", 0.999, {0, 0.99999}),
          .epsilon = number("epsilon", 1e-8, {1e-20, 1}),
          .weight_decay = number("weight_decay", 0.01, {0, 10}),
          .max_gradient_norm = number("max_gradient_norm", 1, {0, 1e6})};
}

std::string read_precision(const Settings& settings) {
  const Settings::Texts precisions = {"auto", "fp32", "bf16"};
  return precisions[settings.choice("precision", precisions)];
}

}  // namespace throng
