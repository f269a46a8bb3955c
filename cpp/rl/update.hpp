// One learning step for every run of a population: credit, gradient, and Adam.
#pragma once

#include <cmath>

#include "rl/rollout.hpp"

namespace throng {

struct OptimizerSettings {
  float learning_rate = 0;
  float anneal_per_step = 0;  ///< The share of the rate that each step takes away.
  float max_gradient_norm = 0;
  float penalty = 0;  ///< Times the sum of squares of the parameters; part of the loss, so it is clipped.
  float l2 = 0;       ///< Added to the gradient after clipping.

  [[nodiscard]] THRONG_HD bool decays() const { return penalty != 0 || l2 != 0; }
};

struct OptimizerState {
  uint32_t steps = 0;
  uint32_t diverged =
      0;           ///< Set for good by a gradient that is not finite; the weights then stay as they are.
  float loss = 0;  ///< At the last step, without the penalty.
  float gradient_norm = 0;
};

/// Adam with the default betas and epsilon, for one step of one run.
class AdamStep {
 public:
  THRONG_HD AdamStep(const OptimizerSettings& settings, uint32_t steps_before, float norm)
      : clip_(fminf(1.0F, settings.max_gradient_norm / (norm + 1e-6F))), l2_(settings.l2) {
    const auto step = static_cast<float>(steps_before);
    const float correction = sqrtf(1 - powf(kBeta2, step + 1));
    rate_ = settings.learning_rate * fmaxf(0.0F, 1 - settings.anneal_per_step * step) * correction /
            (1 - powf(kBeta1, step + 1));
    epsilon_ = 1e-8F * correction;
  }

  THRONG_HD void apply(float gradient, float& weight, float& mean, float& square) const {
    gradient = clip_ * gradient + l2_ * weight;
    mean = kBeta1 * mean + (1 - kBeta1) * gradient;
    square = kBeta2 * square + (1 - kBeta2) * gradient * gradient;
    weight -= rate_ * mean / (sqrtf(square) + epsilon_);
  }

 private:
  static constexpr float kBeta1 = 0.9F;
  static constexpr float kBeta2 = 0.999F;

  float clip_;
  float l2_;
  float rate_ = 0;
  float epsilon_ = 0;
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

  /// Notes a step with this gradient norm, and says whether to take it.
  [[nodiscard]] THRONG_HD bool admit_step(int run, float norm) const {
    OptimizerState& state = states[run];
    state.loss = 0;
    for (int shard = 0; shard < shards; ++shard) state.loss += losses[run * shards + shard];
    state.gradient_norm = norm;
    if (!(norm < INFINITY)) state.diverged = 1;
    if (state.diverged == 0) ++state.steps;
    return state.diverged == 0;
  }
};

}  // namespace throng
