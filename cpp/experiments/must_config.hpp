#pragma once

#include <string>
#include <vector>

#include "experiments/wave.hpp"
#include "nn/classifier.hpp"
#include "text/words.hpp"

namespace throng {

/// A config's `[classifier]`.
struct ClassifierSettings {
  ClassifierTraining training;
  uint32_t cache_entries = 0;

  static ClassifierSettings read(const Settings& settings);
};

/// The settings of a MUST experiment. docs/must.md describes each.
struct MustConfig : Schedule {
  std::string task;
  Words users;
  std::vector<Strategy> strategies;
  int seeds = 0;
  int64_t first_seed = 0;
  BanditSettings bandit;
  int final_dialogues = 0;
  ClassifierSettings classifier;
  int runs_at_once = 0;  ///< Zero for as many as fit.
  double save_seconds = 0;

  static MustConfig read(const Settings& settings);

  // Runs are numbered by strategy, then by seed.
  [[nodiscard]] int runs() const { return static_cast<int>(strategies.size()) * seeds; }
  [[nodiscard]] const Strategy& strategy_of(int run) const { return strategies[run / seeds]; }
  [[nodiscard]] int64_t seed_of(int run) const { return first_seed + run % seeds; }
};

/// The same for configs whose runs can train in one wave. All of `settings` must have been read.
std::string population_key(const Settings& settings);

}  // namespace throng
