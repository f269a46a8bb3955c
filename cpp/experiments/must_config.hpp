#pragma once

#include <string>
#include <vector>

#include "nn/classifier.hpp"
#include "rl/bandit.hpp"
#include "rl/learner.hpp"
#include "text/words.hpp"

namespace throng {

/// The settings of a MUST experiment. docs/must.md describes each.
struct MustConfig {
  std::string task;
  Words users;
  std::vector<Strategy> strategies;
  int seeds = 0;
  int64_t first_seed = 0;
  int dialogues = 0;
  Learner learner;
  BanditSettings bandit;
  int test_every = 0;
  int test_dialogues = 0;
  int final_dialogues = 0;
  ClassifierTraining classifier;
  bool cache_acts = true;
  int runs_at_once = 0;  ///< Zero for as many as fit.
  double save_seconds = 0;

  static MustConfig read(const Settings& settings);

  // Runs are numbered by strategy, then by seed.
  [[nodiscard]] int runs() const { return static_cast<int>(strategies.size()) * seeds; }
  [[nodiscard]] const Strategy& strategy_of(int run) const { return strategies[run / seeds]; }
  [[nodiscard]] int64_t seed_of(int run) const { return first_seed + run % seeds; }
  /// A round is cut short where a test falls inside it.
  [[nodiscard]] int rounds() const;
};

}  // namespace throng
