#include "experiments/tune_settings.hpp"

#include <cmath>
#include <numbers>

namespace throng {
namespace {

constexpr int kMillion = 1000000;

Gpt2Config read_sizes(const Settings& model) {
  Gpt2Config sizes;
  sizes.vocabulary = model.small_integer("vocabulary", 2000, {257, kMillion});
  sizes.positions = model.small_integer("positions", 256, {2, 65536});
  sizes.width = model.small_integer("width", 128, {1, 4096});
  sizes.layers = model.small_integer("layers", 2, {1, 96});
  sizes.heads = model.small_integer("heads", 2, {1, 256});
  sizes.inner = 4 * sizes.width;
  if (sizes.width % sizes.heads != 0) model.reject("heads", "must divide the width");
  return sizes;
}

AdamSettings read_adam(const Settings& training) {
  const auto number = [&](const char* key, double fallback, Settings::Range<double> range) {
    return static_cast<float>(training.number(key, fallback, range));
  };
  return {.beta1 = number("beta1", 0.9, {0, 0.99999}),
          .beta2 = number("beta2", 0.999, {0, 0.99999}),
          .epsilon = number("epsilon", 1e-8, {1e-20, 1}),
          .weight_decay = number("weight_decay", 0.01, {0, 10}),
          .max_gradient_norm = number("max_gradient_norm", 1, {0, kMillion})};
}

}  // namespace

double LearningRateSchedule::at(int64_t step, int64_t total) const {
  if (step < warmup_steps) return peak * static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  const double done = static_cast<double>(step - warmup_steps) / static_cast<double>(total - warmup_steps);
  if (decay == Decay::kCosine) return peak * (1 + std::cos(std::numbers::pi * done)) / 2;
  return decay == Decay::kLinear ? peak * (1 - done) : peak;
}

TuneSettings::TuneSettings(const Settings& config) {
  seed = config.integer("seed", 0, {0, INT64_MAX});
  const Settings::Texts precisions = {"auto", "fp32", "bf16"};
  precision = precisions[config.choice("precision", precisions)];

  const Settings data = config.section("data");
  train = data.text("train");
  validation = data.text("validation", "");
  validation_share = data.number("validation_share", 0.05, {1e-6, 0.5});
  max_tokens = data.small_integer("max_tokens", 0, {0, kMillion});
  long_texts = static_cast<LongTexts>(data.choice("long_texts", {"split", "keep_end", "refuse"}));
  end_token = data.flag("end_token", true);

  const Settings source = config.section("model");
  model = source.text("from");
  if (model == "scratch") scratch = read_sizes(source);
  for (const std::string& text : source.texts("added_tokens", Settings::Texts{}))
    added_tokens.push_back({text});
  compact_vocabulary = source.flag("compact_vocabulary", false);
  if (source.has("dropout")) dropout = static_cast<float>(source.number("dropout", {}, {0, 0.9}));

  const Settings training = config.section("training");
  epochs = training.small_integer("epochs", 3, {1, kMillion});
  batch = training.small_integer("batch", 16, {1, kMillion});
  accumulation = training.small_integer("accumulation", 1, {1, kMillion});
  schedule.peak = training.number("learning_rate", 1e-4, {0, 10});
  schedule.warmup_steps = training.small_integer("warmup_steps", 0, {0, kMillion});
  schedule.decay =
      static_cast<LearningRateSchedule::Decay>(training.choice("schedule", {"linear", "cosine", "constant"}));
  adam = read_adam(training);
  log_every = training.small_integer("log_every", 10, {1, kMillion});
  validate_every = training.small_integer("validate_every", 0, {0, kMillion});
  save_seconds = training.number("save_seconds", 300, {0, kMillion});
}

}  // namespace throng
