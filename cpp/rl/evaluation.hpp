// Testing one policy against a task's users.
#pragma once

#include <string>
#include <vector>

#include "rl/environment.hpp"

namespace throng {

struct TestedPolicy {
  Chooser chooser = Chooser::kGreedy;
  std::vector<float> weights = {};  ///< Empty for the rule and random policies.
  /// For a policy that is not the engine's: it plays a test's roll-out in place of the environment.
  std::function<void(const Rollout&)> play = {};

  /// `name` is "rule", "random" or the path of a checkpoint.
  static TestedPolicy named(const std::string& name, const Task& task);
};

struct Trial {
  Cast cast;
  int dialogues = 0;  ///< With each user. They are those of a run's final test with the same seed.
  uint64_t seed = 0;
  bool keep_outcomes = false;
};

struct Evaluation {
  Trial trial;
  bool by_rule = false;
  std::vector<Score> scores;      ///< [user]
  std::vector<Outcome> outcomes;  ///< [user][dialogue], if they were kept. rl/transcript.hpp reads them.
  std::vector<Replies> replies;   ///< Likewise, if a user has a network.
};

Evaluation evaluate(Environment& environment, const TestedPolicy& policy, const Trial& trial);

}  // namespace throng
