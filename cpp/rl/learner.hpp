#pragma once

#include <cstdint>

#include "data/settings.hpp"
#include "rl/update.hpp"

namespace throng {

enum class ReplayMode { kPerUser, kShared, kOff };

/// A config's `[learner]`. Each algorithm has its own defaults, and reads only the keys that it uses.
struct Learner {
  Objective objective;
  OptimizerSettings optimizer;
  bool anneal = false;
  bool shaped_reward = false;
  float hollow_reward = 1;  ///< See `RunPlan`.
  int hidden = 0;
  int batch = 0;
  int epochs = 1;
  int minibatches = 1;
  ReplayMode replay = ReplayMode::kOff;
  float epsilon = 0;
  float epsilon_after_reset = 0;
  float epsilon_span = 1;

  static Learner read(const Settings& settings);
};

}  // namespace throng
