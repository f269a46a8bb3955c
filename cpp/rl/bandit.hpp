// MUST: which user a run trains against next. It knows nothing of tasks or learners.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/json.hpp"
#include "data/settings.hpp"

namespace throng {

struct Strategy {
  enum class Kind {
    kSingle,
    kUniform,
    kAdaptive,
    kNoExploration,
    kVariant1,
    kVariant2,
    kVariant3,
    kSequential
  };

  std::string name;
  Kind kind = Kind::kUniform;
  std::vector<int> users;  ///< Positions among the experiment's users.

  /// Reads `kind` or `kind:user+user`. Without a list, the strategy takes all of `users`.
  static Strategy parse(const std::string& name, const std::vector<std::string>& users);
  static bool is_bandit(Kind kind) { return kind >= Kind::kAdaptive && kind <= Kind::kVariant3; }
  [[nodiscard]] bool is_bandit() const { return is_bandit(kind); }
};

/// A config's `strategies`.
std::vector<Strategy> read_strategies(const Settings& settings, const std::vector<std::string>& users,
                                      const char* fallback);

struct BanditSettings {
  int64_t warm_up = 0;       ///< Dialogues before a bandit leaves the uniform distribution.
  double tau = 0.75;         ///< The smoothing factor.
  double exploration = 2;    ///< c in the bonus sqrt(c ln t / T).
  int64_t reset_every = 0;   ///< Dialogues between resets of the counts; zero for none.
  int patience = 3;          ///< Tests without a gain after which the sequential strategy moves on.
  int64_t stage_length = 0;  ///< If not zero, it moves on after this many dialogues instead.

  /// Warm-up and resets must fall on tests, which come every `test_every` dialogues. With a
  /// `stage_length`, `patience` is not read.
  static BanditSettings read(const Settings& settings, int64_t test_every, int64_t stage_length = 0);
};

/// The distribution over users with these success rates (0 to 1) and dialogue counts. It is valid for any
/// input: a rate counts as at least 0.001, a count as at least 1, and a denominator as at least 1e-6.
std::vector<double> bandit_distribution(Strategy::Kind kind, const BanditSettings& settings,
                                        std::span<const double> success, std::span<const int64_t> played);

/// One run's strategy as it unfolds, and its choice of checkpoint.
class Curriculum {
 public:
  struct Verdict {
    bool is_best = false;   ///< These weights are the ones to keep.
    bool reset = false;     ///< The learner should empty its replay and explore again.
    bool moved_on = false;  ///< The sequential strategy has finished with a user.
  };

  Curriculum(Strategy strategy, const BanditSettings& settings, size_t users);

  /// Takes in a test after `dialogues` in all. Both spans have an entry for each of the experiment's users;
  /// `played` counts the training dialogues since the last test.
  Verdict observe(int64_t dialogues, std::span<const double> success, std::span<const int64_t> played);

  [[nodiscard]] const std::vector<double>& probabilities() const { return probabilities_; }
  [[nodiscard]] int64_t best_at() const { return best_at_; }
  /// Zero before the first reset.
  [[nodiscard]] int64_t reset_at() const { return reset_at_; }

  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  /// The users that the run now trains against.
  [[nodiscard]] std::vector<int> current_users() const;
  [[nodiscard]] bool stage_is_over(int64_t dialogues) const;
  void spread_evenly();
  void adapt(std::span<const double> success);

  Strategy strategy_;
  BanditSettings settings_;
  std::vector<double> probabilities_;
  std::vector<int64_t> played_;
  double best_score_ = -1;
  int64_t best_at_ = 0;
  int64_t reset_at_ = 0;
  int stage_ = 0;
  int tests_without_gain_ = 0;
};

}  // namespace throng
