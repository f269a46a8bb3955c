// One learning step for every run of a population: credit, gradient, and Adam.
#pragma once

#include <cmath>

#include "nn/rules.hpp"
#include "rl/rollout.hpp"

namespace throng {

struct OptimizerSettings {
  float learning_rate = 0;
  float anneal_per_step = 0;  ///< The share of the rate that each step takes away.
  float max_gradient_norm = 0;
  float penalty = 0;  ///< Times the sum of squares of the parameters; part of the loss, so it is clipped.
  float l2 = 0;       ///< Added to the gradient after clipping.

  [[nodiscard]] THRONG_HD bool decays() const { return penalty != 0 || l2 != 0; }
  [[nodiscard]] THRONG_HD AdamSettings adam() const {
    return {.decoupled = false, .max_gradient_norm = max_gradient_norm};
  }
};

struct OptimizerState {
  AdamState adam;
  float loss = 0;  ///< At the last step, without the penalty.
};

/// What may differ between runs that learn together. The algorithm is the same for all.
struct RunTuning {
  Objective objective;
  OptimizerSettings optimizer;
};

struct Update {
  int runs = 0;
  int rows = 0;
  Objective objective;
  OptimizerSettings optimizer;
  Batch batch;
  int minibatches = 1;
  /// Parts of a minibatch whose gradients are computed side by side and summed in order. It depends on the
  /// batch size alone, so that results do not depend on the machine.
  int shards = 1;

  int32_t* order = nullptr;  ///< [run][capacity * kMaxTurns]: the run's steps without the gaps.
  BatchSummary* summaries = nullptr;
  float* gradients = nullptr;  ///< [run][shard][policy]; zero between steps.
  float* losses = nullptr;     ///< [run][shard]
  /// [run][row]: whether the row has ever had a gradient. Without decay, Adam leaves the others as they are.
  uint8_t* rows_seen = nullptr;
  float* weights = nullptr;  ///< [run][policy], as are the two moments.
  float* means = nullptr;
  float* squares = nullptr;
  OptimizerState* states = nullptr;
  const RunTuning* tunings = nullptr;  ///< [run]; unless null, they stand for `objective` and `optimizer`.

  [[nodiscard]] THRONG_HD Objective objective_of(int run) const {
    return tunings != nullptr ? tunings[run].objective : objective;
  }
  [[nodiscard]] THRONG_HD OptimizerSettings optimizer_of(int run) const {
    return tunings != nullptr ? tunings[run].optimizer : optimizer;
  }
  [[nodiscard]] THRONG_HD int32_t* order_of(int run) const { return order + batch.slot(run, 0) * kMaxTurns; }
  [[nodiscard]] THRONG_HD float* gradient_of(int run, int shard) const {
    return gradients + (static_cast<size_t>(run) * shards + shard) * policy_size(rows);
  }
  [[nodiscard]] THRONG_HD uint8_t* rows_seen_of(int run) const {
    return rows_seen + static_cast<size_t>(run) * rows;
  }
  [[nodiscard]] THRONG_HD bool has_gradient(int run, int row) const {
    return row < kHiddenBiasRow || rows_seen_of(run)[row] != 0;
  }
  [[nodiscard]] THRONG_HD Range minibatch_of(int run, int minibatch) const {
    return part_of({0, summaries[run].steps}, minibatch, minibatches);
  }

  static THRONG_HD Range part_of(Range whole, int part, int parts) {
    const auto begin = static_cast<int32_t>(int64_t{whole.count} * part / parts);
    const auto end = static_cast<int32_t>(int64_t{whole.count} * (part + 1) / parts);
    return {whole.first + begin, end - begin};
  }

  /// Notes a step whose gradient has this squared norm. It is to be taken only if `adam.finite()` then holds.
  THRONG_HD void begin_step(int run, float squared_norm) const {
    OptimizerState& state = states[run];
    state.loss = 0;
    for (int shard = 0; shard < shards; ++shard) state.loss += losses[run * shards + shard];
    const OptimizerSettings own = optimizer_of(run);
    const float annealed = own.anneal_per_step * static_cast<float>(state.adam.steps);
    state.adam.learning_rate = own.learning_rate * fmaxf(0.0F, 1 - annealed);
    state.adam.begin_step(own.adam(), squared_norm);
  }
};

}  // namespace throng
