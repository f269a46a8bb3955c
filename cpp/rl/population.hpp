#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rl/environment.hpp"
#include "rl/learner.hpp"
#include "rl/replay.hpp"

namespace throng {

/// What all runs of a population have in common.
struct Regimen {
  Cast cast;
  Learner learner;
  uint32_t dialogues = 0;      ///< That each run will train on.
  uint32_t rounds = 0;         ///< The calls to `train_round` that this will take.
  int most_users = kMaxUsers;  ///< That any one run trains with.
};

/// Plays each of `job`'s runs with each of its cast, on the same goals. Returns [run][user].
std::vector<Tally> play_test(Environment& environment, Rollout job, int dialogues_per_user,
                             const std::function<void(const Rollout&)>& play = {});

/// Independent runs that train in step, each with its own policy, optimiser and replay. A run's results
/// depend on its own plans alone.
class Population {
 public:
  enum class Weights { kLatest, kKept };

  /// One run for each plan, with weights drawn from the plan's seed. Each run may have a learner of its own,
  /// which differs from the regimen's in its width, its objective's numbers and its optimiser alone.
  Population(Environment& environment, const Regimen& regimen, std::span<const RunPlan> plans,
             std::span<const Learner> learners = {});
  Population(const Population&) = delete;
  Population& operator=(const Population&) = delete;

  /// Device memory, the environment's share included.
  static size_t bytes_per_run(const Task& task, const Regimen& regimen);

  void set_plans(std::span<const RunPlan> plans) { plans_.upload(plans); }
  /// Every run plays `count` more dialogues, at most a batch, and learns.
  void train_round(int count);
  /// Plays greedily, without learning. Returns [run][user].
  std::vector<Tally> test(Weights weights, Stream stream, uint32_t round, int dialogues_per_user);
  /// [run][user], for the training dialogues since the last call.
  std::vector<Tally> take_training_tallies();

  /// Sets aside a copy of the run's latest weights.
  void keep(int run);
  void empty_replay(int run);

  [[nodiscard]] uint32_t dialogues_played() const { return played_; }
  [[nodiscard]] std::vector<float> weights_of(Weights weights, int run) const;
  [[nodiscard]] std::vector<OptimizerState> optimizer_states() const { return states_.download(); }

  /// All but the plans, which are the caller's. Saved runs can be restored to any place in a population whose
  /// other runs have come as far.
  void save(TensorFile& file, std::optional<Range> runs = {}) const;
  void restore(const TensorFile& file, std::optional<Range> runs = {});

 private:
  [[nodiscard]] Rollout rollout() const;
  [[nodiscard]] Batch batch() const;
  [[nodiscard]] Replay replay() const;
  [[nodiscard]] Update update() const;
  void learn() const;
  void restore_replies(const TensorFile& file, Range runs);
  template <class Self, class Visit>
  static void for_each_saved_buffer(Self& self, Visit visit);

  Environment& environment_;
  Backend& backend_;
  Regimen regimen_;
  int runs_;
  size_t policy_size_;
  uint32_t played_ = 0;

  Buffer<RunPlan> plans_;
  Buffer<RunTuning> tunings_;
  Buffer<float> weights_;
  Buffer<float> kept_;
  Buffer<float> means_;
  Buffer<float> squares_;
  Buffer<uint8_t> rows_seen_;
  Buffer<OptimizerState> states_;
  Buffer<Tally> training_tallies_;
  Buffer<Outcome> outcomes_;
  Buffer<Replies> replies_;
  Buffer<uint32_t> members_;
  Buffer<ReplayStore> stores_;

  Buffer<Step> steps_;
  Buffer<uint8_t> turns_;
  Buffer<int32_t> order_;
  Buffer<BatchSummary> summaries_;
  Buffer<float> gradients_;
  Buffer<float> losses_;
  Graph learn_;
};

}  // namespace throng
