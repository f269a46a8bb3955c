// Testing one policy against a task's users.
#pragma once

#include <string>
#include <vector>

#include "rl/environment.hpp"
#include "text/diversity.hpp"

namespace throng {

struct TestedPolicy {
  Chooser chooser = Chooser::kGreedy;
  std::vector<float> weights = {};  ///< Empty for the rule and random policies.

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
  std::vector<Score> scores;      ///< [user]
  std::vector<Outcome> outcomes;  ///< [user][dialogue], if they were kept.
};

Evaluation evaluate(Environment& environment, const TestedPolicy& policy, const Trial& trial);

/// One of an evaluation's dialogues as text: the goal, each turn with its act, and the verdicts.
std::string transcript(const Task& task, const TestedPolicy& policy, const Trial& trial,
                       const Outcome& outcome);

/// For each user, all that it said in the outcomes, with its values and as the task's normaliser splits it.
std::vector<Diversity> user_language(const Task& task, const TestedPolicy& policy, const Trial& trial,
                                     const std::vector<Outcome>& outcomes);

}  // namespace throng
