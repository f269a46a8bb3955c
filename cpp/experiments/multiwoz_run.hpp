// One run of the multi-domain experiment, and the settings that all its runs share.
#pragma once

#include "multidomain/trainer.hpp"
#include "rl/bandit.hpp"

namespace throng::multidomain {

struct Config {
  Words users;  ///< Those that can be trained with, and then those held out.
  int trained_users = 0;
  std::vector<Temper> tempers;
  std::vector<Strategy> strategies;
  int seeds = 0;
  int64_t first_seed = 0;
  int updates = 0;
  Recipe recipe;
  BanditSettings bandit;
  int test_every = 0;  ///< In updates, as are the bandit's times.
  int test_dialogues = 0;
  int final_dialogues = 0;
  std::string final_goals;
  double save_seconds = 0;

  static Config read(const Settings& settings);
  [[nodiscard]] int runs() const { return seeds * static_cast<int>(strategies.size()); }
  /// Of a run, imitation included.
  [[nodiscard]] int64_t turns_after(int64_t update) const {
    return (recipe.imitation_updates + update) * recipe.turns_per_update();
  }
  [[nodiscard]] Trial final_trial(int64_t seed) const {
    return {goal_source(final_goals), tempers, final_dialogues, series_of(seed, Stream::kEvaluation)};
  }
};

/// Each of `Scores`' figures by user, and under `failures` each user's rate of each cause.
Json scores_by_user(const Config& config, const Verdicts& verdicts);

/// It advances in rounds, each of which ends with a test. The first is the imitation.
class Run {
 public:
  /// `simulator` and `config` must outlive it.
  Run(const Simulator& simulator, const Config& config, int index);

  /// Plays a round, and returns its line of metrics.
  Json advance();
  [[nodiscard]] bool finished() const { return updates() == config_.updates; }
  [[nodiscard]] int64_t turns() const { return rounds_ == 0 ? 0 : config_.turns_after(updates()); }
  /// Writes the best and the last policy to `folder`, and returns their final tests.
  Json finish(const Path& folder);

  [[nodiscard]] const Strategy& strategy() const { return strategy_; }
  [[nodiscard]] int64_t seed() const { return seed_; }

  void save(TensorFile& file);
  void restore(const TensorFile& file);

 private:
  [[nodiscard]] int updates() const;
  void train();

  const Simulator& simulator_;
  const Config& config_;
  const Strategy& strategy_;
  int64_t seed_;
  Trainer trainer_;
  Curriculum curriculum_;
  int rounds_ = 0;
  int64_t dialogues_ = 0;
  TensorFile best_;
};

}  // namespace throng::multidomain
