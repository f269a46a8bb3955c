// The keys of a `tune` config. docs/tuning.md describes them.
#pragma once

#include <optional>

#include "data/settings.hpp"
#include "experiments/tune_corpus.hpp"
#include "nn/gpt2_config.hpp"
#include "nn/rules.hpp"

namespace throng {

struct LearningRateSchedule {
  enum class Decay : uint8_t { kLinear, kCosine, kConstant };
  double peak = 0;
  int64_t warmup_steps = 0;
  Decay decay = Decay::kLinear;

  /// The rate of step `step`, from 0, of `total`. It rises to the peak, and would reach zero after the last.
  [[nodiscard]] double at(int64_t step, int64_t total) const;
};

struct TuneSettings {
  explicit TuneSettings(const Settings& config);

  uint64_t seed;
  std::string precision;

  Path train;
  Path validation;  ///< If empty, a share of the training texts is held out.
  double validation_share;
  int max_tokens;  ///< Zero: the model's positions.
  LongTexts long_texts;
  bool end_token;

  std::string model;
  std::optional<Gpt2Config> scratch;
  std::vector<AddedToken> added_tokens;
  bool compact_vocabulary;
  std::optional<float> dropout;

  int epochs;
  int batch;
  int accumulation;
  LearningRateSchedule schedule;
  AdamSettings adam;
  int log_every;
  int validate_every;  ///< Zero: after each epoch.
  double save_seconds;
};

}  // namespace throng
