// The keys of a `tune` config. docs/tuning.md describes them.
#pragma once

#include <optional>

#include "data/settings.hpp"
#include "experiments/timetable.hpp"
#include "experiments/tune_corpus.hpp"
#include "nn/gpt2_config.hpp"

namespace throng {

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

  Timetable timetable;
  int accumulation;
};

}  // namespace throng
