#include "experiments/tune_settings.hpp"

#include <cmath>
#include <numbers>

#include "nn/gpt2_settings.hpp"

namespace throng {
namespace {

constexpr int kMillion = 1000000;

}  // namespace

double LearningRateSchedule::at(int64_t step, int64_t total) const {
  if (step < warmup_steps) return peak * static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  const double done = static_cast<double>(step - warmup_steps) / static_cast<double>(total - warmup_steps);
  if (decay == Decay::kCosine) return peak * (1 + std::cos(std::numbers::pi * done)) / 2;
  return decay == Decay::kLinear ? peak * (1 - done) : peak;
}

TuneSettings::TuneSettings(const Settings& config) {
  seed = config.integer("seed", 0, {0, INT64_MAX});
  precision = read_precision(config);

  const Settings data = config.section("data");
  train = data.text("train");
  validation = data.text("validation", "");
  validation_share = data.number("validation_share", 0.05, {1e-6, 0.5});
  max_tokens = data.small_integer("max_tokens", 0, {0, kMillion});
  long_texts = static_cast<LongTexts>(data.choice("long_texts", {"split", "keep_end", "refuse"}));
  end_token = data.flag("end_token", true);

  const Settings source = config.section("model");
  model = source.text("from");
  if (model == "scratch")
    scratch = read_gpt2_sizes(source,
                              {.vocabulary = 2000, .positions = 256, .width = 128, .layers = 2, .heads = 2});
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
  adam = read_adamw(training);
  log_every = training.small_integer("log_every", 10, {1, kMillion});
  validate_every = training.small_integer("validate_every", 0, {0, kMillion});
  save_seconds = training.number("save_seconds", 300, {0, kMillion});
}

}  // namespace throng
