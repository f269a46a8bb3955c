// One run's learning: imitation of the rule system, and then PPO or REINFORCE.
#pragma once

#include "multidomain/network.hpp"

namespace throng::multidomain {

struct Recipe {
  NetworkShape network;
  Objective objective;
  Rewards rewards;
  GoalSource goals;
  bool greedy = false;  ///< ConvLab-2's roll-outs threshold each action, and so explore nothing.
  int lanes = 0;        ///< Dialogues that go on side by side.
  int horizon = 0;      ///< The turns of each lane in an update.
  int epochs = 1;
  int minibatches = 1;
  float learning_rate = 0;
  bool anneal = false;  ///< The learning rate and the entropy's weight fall to zero.
  float max_gradient_norm = 0;
  int imitation_updates = 0;
  float imitation_learning_rate = 0;

  /// Reads `goals`, `faults`, `[learner]`, `[imitation]` and `[reward]`.
  static Recipe read(const Settings& config);
  [[nodiscard]] int64_t turns_per_update() const { return int64_t{lanes} * horizon; }
  /// The device memory that a trainer takes, on the safe side.
  [[nodiscard]] size_t bytes() const;
};

/// Puts a loss on the tape, and fills in the job's tensors.
void add_loss(Tape& tape, Ops& ops, Loss job, const Var& logits, const Var& values);

class Trainer {
 public:
  /// `simulator` must outlive it.
  Trainer(const Simulator& simulator, const Recipe& recipe, const std::vector<Temper>& users, uint64_t seed);

  /// Drops the dialogues under way, and starts those of this round with these shares of the users. All that a
  /// round depends on is then in the weights and the optimiser.
  void begin_round(int round, std::span<const double> shares);
  /// Each of these plays a horizon and learns from it, without waiting for the device.
  void imitate();
  /// `progress` is the share of the updates that are done.
  void reinforce(double progress);
  /// What the round has finished with each user. It fails if learning has diverged.
  [[nodiscard]] std::vector<Tally> tallies() const;

  Network& network() { return network_; }
  /// The loss of each turn in the latest pass, before its minibatch's step.
  [[nodiscard]] std::vector<float> losses() const { return losses_.download(); }
  [[nodiscard]] std::vector<Turn> turns() const { return turns_.download(); }

  void save(TensorFile& file);
  void restore(const TensorFile& file);

 private:
  [[nodiscard]] Tensor inputs(int64_t first_row, int64_t rows) const;
  void collect(Tape& tape, bool taught);
  void fit(Tape& tape, int minibatch, bool imitates);
  /// Records the graphs that make an update, in order.
  std::vector<Graph> record(bool imitates, Adam& adam);

  const Simulator& simulator_;
  Recipe recipe_;
  uint64_t seed_;
  Cast cast_;
  Network network_;
  Adam imitation_adam_;
  Adam adam_;
  Tape tape_;
  Buffer<Cast> device_cast_;
  Buffer<Lane> states_;
  Buffer<Turn> turns_;
  Buffer<std::byte> inputs_;  ///< [step][lane][feature], with one more step.
  Buffer<float> values_;
  Buffer<float> losses_;
  Buffer<Moments> moments_;
  Buffer<BatchSummary> summary_;
  Buffer<float> entropy_share_;
  Buffer<Tally> tallies_;
  Lanes lanes_;
  std::vector<Graph> imitation_;
  std::vector<Graph> reinforcement_;
};

}  // namespace throng::multidomain
