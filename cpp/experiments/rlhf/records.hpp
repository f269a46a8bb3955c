// What a test keeps of each dialogue or goal, and the figures that follow from it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/json.hpp"
#include "experiments/bootstrap.hpp"
#include "multidomain/simulator.hpp"
#include "multiwoz/score.hpp"
#include "multiwoz/tally.hpp"

namespace throng::rlhf::exam {

/// The dialogues of all runs with one goal, or with several.
struct GoalTally {
  int dialogues = 0;
  int successes = 0;
  int strict_successes = 0;
  int complete = 0;
  int turns = 0;
  int asking = 0;  ///< Those that requested something, and so have an inform F1.
  double f1 = 0;   ///< Their sum, in percent.

  static GoalTally of(const multidomain::Verdict& verdict);
  GoalTally& operator+=(const GoalTally& other);
};

/// One model's test. It has either corpus dialogues or goals.
struct Records {
  Words dialogues = {};                        ///< Their ids, in order.
  std::vector<multiwoz::Tally> ubar = {};      ///< [dialogue]
  std::vector<multiwoz::Tally> standard = {};  ///< [dialogue], or empty.
  /// By scorer: where the states, domains and references came from.
  std::map<std::string, std::string> inputs = {};
  int64_t turns = 0;
  int64_t well_formed = 0;

  std::vector<GoalTally> goals = {};

  /// Keeps one scorer's verdicts.
  void add(const multiwoz::Scores& scores);
  [[nodiscard]] int units() const { return static_cast<int>(goals.empty() ? ubar.size() : goals.size()); }
  [[nodiscard]] double well_formed_percent() const {
    return 100.0 * static_cast<double>(well_formed) / static_cast<double>(turns);
  }

  /// On the corpus: `match`, `success`, `bleu` and `combined`, and the same after `standard_`. With goals:
  /// `success`, `strict_success`, `complete`, `turns` and, if any goal asks for something, `inform_f1`.
  [[nodiscard]] std::map<std::string, Resampled> figures() const;

  void save(const Path& file) const;
  static Records load(const Path& file);
};

}  // namespace throng::rlhf::exam
