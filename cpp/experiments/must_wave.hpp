#pragma once

#include <functional>
#include <vector>

#include "experiments/must_config.hpp"
#include "rl/population.hpp"

namespace throng {

Regimen regimen_of(const MustConfig& config, const Task& task);

/// Consecutive runs of a MUST experiment that train together: a population on the device, and a curriculum
/// for each run on the host.
class MustWave {
 public:
  /// Takes a line of `metrics.jsonl`.
  using Log = std::function<void(const Json&)>;

  MustWave(Environment& environment, const MustConfig& config, const Regimen& regimen, Range runs);

  /// Trains for one round, and tests if that is due. `log` may be empty.
  void advance(const Log& log);
  [[nodiscard]] bool finished() const { return dialogues_played() == config_.dialogues; }
  /// One entry for each run: its kept and its last weights on dialogues that no earlier test has used.
  Json final_test();

  [[nodiscard]] Range runs() const { return runs_; }
  [[nodiscard]] const Population& population() const { return population_; }
  [[nodiscard]] int dialogues_played() const { return static_cast<int>(population_.dialogues_played()); }
  /// Over all runs, as of the last test. Test dialogues are not counted.
  [[nodiscard]] int64_t training_turns() const { return training_turns_; }
  /// Over all runs and users at the last test, in percent.
  [[nodiscard]] double mean_success() const { return mean_success_; }

  void save(TensorFile& file) const;
  void restore(const TensorFile& file);

 private:
  [[nodiscard]] std::vector<RunPlan> plans() const;
  [[nodiscard]] Json identity(int run) const;
  [[nodiscard]] Json scores(const std::vector<Tally>& tallies, int run) const;
  void test(const Log& log);

  const MustConfig& config_;
  Range runs_;
  std::vector<Curriculum> curricula_;
  Population population_;
  int64_t training_turns_ = 0;
  double mean_success_ = 0;
};

}  // namespace throng
