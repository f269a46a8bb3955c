// What the tests come to over all seeds: the part of `results.json` that is under `tests`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/json.hpp"
#include "experiments/statistics.hpp"
#include "text/words.hpp"

namespace throng::rlhf::exam {

// The names of tests. Against the paper's user, a test is named by its goals and hearing, as `plain_text` is.
constexpr const char* kPolicy = "policy";
constexpr const char* kEndToEnd = "end_to_end";
constexpr const char* kResponse = "response";
constexpr const char* kHeldOut = "held_out";  ///< The mean over those users, as is the next.
constexpr const char* kCrowd = "crowd";
inline std::string fold_test(int fold) { return "fold_" + std::to_string(fold); }
inline std::string user_test(const std::string& user) { return "user_" + user; }
inline std::string simulator_test(const std::string& goal_kind, const std::string& hearing) {
  return goal_kind + '_' + hearing;
}
inline bool is_fold(const std::string& test) { return test.starts_with("fold_"); }
inline bool is_other_users(const std::string& test) {
  return test.starts_with("user_") || test == kHeldOut || test == kCrowd;
}

/// A figure, or the difference between two systems' figures.
struct Estimate {
  BySeed by_seed;
  /// Of the mean over seeds, when dialogues or goals are resampled.
  Interval bootstrap;

  /// For one seed, the bootstrap's. Otherwise each side is the root of the summed squares of the bootstrap's
  /// side and Student's over seeds.
  [[nodiscard]] Interval interval() const;
};

/// A system's figures in one test, under the names of `Records::figures`.
struct Score {
  std::string system;
  std::string test;
  int units = 0;           ///< Corpus dialogues, or goals.
  int runs = 0;            ///< With each goal and user. Zero on the corpus.
  double well_formed = 0;  ///< On the corpus, in percent of turns.
  std::map<std::string, std::string> inputs = {};
  std::map<std::string, Estimate> figures = {};
};

/// `better` less `worse`, on the same dialogues and the seeds that both have.
struct Gain {
  std::string better;
  std::string worse;
  std::string test;
  std::string figure;
  int units = 0;
  Estimate estimate = {};
};

struct Scores {
  std::string split;
  int split_dialogues = 0;  ///< That the corpus has.
  int split_goals = 0;
  bool whole_folds = true;
  std::string user;  ///< The paper's.
  Words goal_kinds;
  Words hearings;
  Words users = {};  ///< The crowd's others.
  Words held_out = {};
  std::vector<Score> scores = {};
  std::vector<Gain> gains = {};

  /// The test against the simulator that table 1 shows, and that claims are judged on.
  [[nodiscard]] std::string main_test() const { return simulator_test(goal_kinds.front(), hearings.front()); }
  /// Null if that test was not run.
  [[nodiscard]] const Score* find(const std::string& system, const std::string& test) const;
};

Json scores_json(const Scores& scores);
Scores parse_scores(const Json& json);

}  // namespace throng::rlhf::exam
