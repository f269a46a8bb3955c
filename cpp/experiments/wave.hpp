// The training loop of every MUST experiment.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rl/bandit.hpp"
#include "rl/population.hpp"

namespace throng {

constexpr int kMaxTestDialogues = 100000000;
constexpr int kMaxRuns = 100000;

/// What runs must have in common to train together. `RunSpec::learner` says what may differ.
struct Schedule {
  int dialogues = 0;
  Learner learner;
  int test_every = 0;
  int test_dialogues = 0;

  /// Reads `dialogues`, `[learner]`, and `every` and `dialogues` of `[test]`.
  static Schedule read(const Settings& settings);
  /// A round is cut short where a test falls inside it.
  [[nodiscard]] int rounds() const;
  [[nodiscard]] Regimen regimen(const Cast& cast) const;
};

struct RunSpec {
  Strategy strategy;  ///< Its users are positions in the wave's cast.
  BanditSettings bandit;
  int64_t seed = 0;
  bool shaped_reward = false;
  bool tests_all_users = true;  ///< Otherwise only those of its strategy.
  /// In place of the schedule's, with the same algorithm, batch, epochs, minibatches, replay and epsilon's
  /// span.
  std::optional<Learner> learner = {};
};

/// One run at one of its tests. The spans have an entry for each of the cast.
struct TestRecord {
  int run = 0;
  std::span<const Tally> tested;
  std::span<const Tally> trained;  ///< Since the test before.
  OptimizerState optimizer;
  Curriculum::Verdict verdict;
};

/// Runs that train together: a population on the device, and a curriculum for each run on the host. A run's
/// results depend on its spec, the schedule and the order of its own users in the cast, and on nothing else.
class Wave {
 public:
  /// Called once the verdict has been acted on.
  using Observer = std::function<void(const TestRecord&)>;

  Wave(Environment& environment, const Cast& cast, const Schedule& schedule, std::vector<RunSpec> specs);

  /// Trains for one round, and tests if that is due. True after a test. `observe` may be empty.
  bool advance(const Observer& observe);
  [[nodiscard]] bool finished() const { return dialogues_played() == schedule_.dialogues; }

  [[nodiscard]] int size() const { return static_cast<int>(specs_.size()); }
  [[nodiscard]] const RunSpec& spec(int run) const { return specs_[run]; }
  [[nodiscard]] const Curriculum& curriculum(int run) const { return curricula_[run]; }
  [[nodiscard]] const Population& population() const { return population_; }
  [[nodiscard]] Population& population() { return population_; }
  [[nodiscard]] int dialogues_played() const { return static_cast<int>(population_.dialogues_played()); }
  /// As of the last test. Test dialogues are not counted.
  [[nodiscard]] int64_t training_turns(Range runs) const;
  [[nodiscard]] int64_t training_turns() const { return training_turns({0, size()}); }
  /// For a progress bar: the success over all dialogues of the last test.
  [[nodiscard]] std::string note() const;

  /// Saved runs can be restored to any place in a wave whose other runs have come as far.
  void save(TensorFile& file, Range runs) const;
  void restore(const TensorFile& file, Range runs);

 private:
  [[nodiscard]] RunPlan plan(int run) const;
  [[nodiscard]] std::vector<RunPlan> plans() const;
  Curriculum::Verdict judge(const TestRecord& record);
  void test(const Observer& observe);

  Schedule schedule_;
  int users_;
  std::vector<RunSpec> specs_;
  std::vector<Curriculum> curricula_;
  Population population_;
  std::vector<int64_t> training_turns_;  ///< [run]
  double mean_success_ = 0;
};

/// How many runs to train at once: as many as fit and are of use, and no fewer than `least`. If those do not
/// fit, the error advises lowering `keys`.
int wave_size(const Backend& backend, const Task& task, const Regimen& regimen, int least,
              const std::string& keys);

}  // namespace throng
