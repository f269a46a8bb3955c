// What the experiment behind the MUST paper's tables and figures measures: counts for each seed, and nothing
// averaged. Users go by their roles in the paper, which are `kRoles`.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "data/json.hpp"
#include "experiments/samples.hpp"
#include "text/words.hpp"

namespace throng::paper {

constexpr const char* kExperiment = "paper";

/// `gpt_paper` is the GPT user as appendix G describes it, and `gpt` as it was released.
constexpr std::array<const char*, 14> kRoles = {"agen_t", "agen_r", "agen_g",   "rnn_t",    "rnn_r",
                                                "rnn",    "gpt",    "gpt_il",   "gpt_rnn",  "gpt_at",
                                                "gpt_ar", "gpt_ag", "gpt_rand", "gpt_paper"};

constexpr std::array<const char*, 3> kLearners = {"default", "authors_plain", "authors_shaped"};

/// One policy's final test with one user.
struct Counts {
  int dialogues = 0;
  int successes = 0;
  int strict_successes = 0;
  int turns = 0;              ///< Of all the dialogues together.
  std::vector<int> failures;  ///< [`Results::causes`]; with `successes` they add up to `dialogues`.
};

/// One seed of a system. Runs with the same seed start from the same weights and are given the same goals,
/// so differences between systems can be paired.
struct Run {
  int64_t seed = 0;
  std::vector<Counts> final;  ///< [`Results::users`], for the kept policy.
  int best_at = 0;            ///< The training dialogues behind the kept policy.
  /// `time_to_converge` of the mean success over `System::users`. Zero if the run did not converge.
  int converged_at = 0;
  /// [`System::users`][test]: successes among `System::test_dialogues`.
  std::vector<std::vector<int>> successes;
  /// [`System::users`][test]: training dialogues since the test before.
  std::vector<std::vector<int>> trained;
};

/// The names are:
/// - `rule` and `random`, which have no learner, users or curves;
/// - a role, for a system trained with that user alone; `gpt_il` is MUST_merging;
/// - `uniform_N` and `adaptive_N`, for the paper's groups of N = 3, 4, 5 and 8 users;
/// - `no_exploration` and `variant_1` to `variant_3`, with the four users;
/// - any of those bandits and `_short`, as in `adaptive_4_short`: its warm-up is 40% of the time that the
///   mean curve of uniform sampling takes to converge;
/// - `crl_C_S`: case C = 1 or 2 of table 7 after its stage S = 1 to 4. Its `users` are those met so far, in
///   order. Only stage 4 has curves, which cover all the stages.
struct System {
  std::string name;
  std::string learner;
  Words users;                ///< Those that it was trained with.
  int warm_up = 0;            ///< Zero unless it is a bandit.
  int test_dialogues = 0;     ///< With each user, in each of the tests during training.
  std::vector<int> tests_at;  ///< [test]: the training dialogues before it.
  std::vector<Run> runs;
  std::vector<SampleDialogue> samples;  ///< From the first seed's final test, for `rule` and `adaptive_4`.
};

/// The measures of table 12 over `Results::language_dialogues`. DIST-n is in percent.
struct Language {
  int utterances = 0;
  double length = 0;
  int vocabulary = 0;
  double dist_1 = 0;
  double dist_2 = 0;
  double ent_4 = 0;
};

/// A user, and how it behaves with the rule system. The last two are empty unless figure 1 or table 12 is
/// among `Results::items`.
struct User {
  std::string role;
  std::string name;                ///< The task's user that plays the role.
  std::string description;         ///< Empty for a user that needs no model.
  std::vector<int> acts;           ///< [`Results::acts`]: the turns with each act.
  std::vector<Language> language;  ///< One for each of several independent sets of dialogues.
};

struct PhaseTime {
  std::string name;
  double seconds = 0;
  int stages = 0;         ///< That it needed.
  int cached_stages = 0;  ///< Those of them that it found in the cache folder.
  int64_t requests = 0;   ///< That went through a user's network.
};

struct Timing {
  std::string device;
  std::vector<PhaseTime> phases;
  int64_t peak_bytes = 0;  ///< Of device memory.
};

struct Results {
  std::string version;
  int simulator_version = 0;
  std::string task;
  std::string task_description;
  std::string classifier;  ///< Its checksum.
  std::string note;        ///< What a reader must know of this setting, such as a stand-in for a model.
  Words items;             ///< The tables and figures asked for, such as `table_2` and `figure_5`.
  Words learners;          ///< Those asked for, in the order of `kLearners`.
  Words causes;            ///< Why a dialogue can fail, in words.
  Words acts;
  int language_dialogues = 0;
  std::vector<User> users;  ///< Those that the items need, in the order of `kRoles`.
  std::vector<System> systems;
  Timing timing;

  /// Null if the system was not run. `rule` and `random` are found under any learner.
  [[nodiscard]] const System* find(const std::string& learner, const std::string& name) const;
  /// The position in `users`, or -1.
  [[nodiscard]] int user_index(const std::string& role) const;
};

constexpr int kTestsInARow = 5;

/// The training dialogues before the first of five tests in a row that are at most one point below the final
/// success, which is the mean of the last five. Zero if there are no such tests. `success` is in percent.
int time_to_converge(const std::vector<int>& tests_at, const std::vector<double>& success);

/// [test]: the run's mean success over the system's users, in percent.
std::vector<double> mean_curve(const System& system, const Run& run);

/// 40% of the time that the system's mean curve over seeds takes to converge, or of its whole training if it
/// never does; moved to the nearest test.
int short_warm_up(const System& uniform);

/// The contents of `results.json`.
Json results_json(const Results& results);
/// `origin` names the JSON in error messages.
Results parse_results(const Json& json, const std::string& origin);

void to_json(Json& json, const System& value);
void from_json(const Json& json, System& value);
void to_json(Json& json, const User& value);
void from_json(const Json& json, User& value);

}  // namespace throng::paper
