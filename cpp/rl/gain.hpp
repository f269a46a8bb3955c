// Advantages and the policy's objective, whatever the task and the form of its actions.
#pragma once

#include <cmath>

#include "core/portable.hpp"

namespace throng {

enum class Algorithm : uint8_t {
  kPpo,
  kReinforce,  ///< On-policy, with the value head as its baseline.
  kAuthors,  ///< REINFORCE as Shi et al. ran it: epsilon-greedy, no baseline, and a softmax that ignores the
             ///< mask.
};

struct Objective {
  Algorithm algorithm = Algorithm::kPpo;
  float discount = 0.9F;
  float gae_lambda = 1;
  float clip = 0.2F;
  float entropy_weight = 0;
  float value_weight = 0;
};

/// What is kept of a turn, beside its state, for learning.
struct Decision {
  float log_probability;  ///< Of the action, under the policy that took it.
  float value;            ///< As that policy estimated it. `assign_credit` replaces it with the value target.
  float reward;
  float advantage;
  uint8_t action;
  uint8_t allowed;
};

struct Moments {
  double sum = 0;
  double squares = 0;
};

/// Generalised advantage estimation, from the last turn to the first. The default starts at an episode's end.
struct Credit {
  float next_value = 0;
  float advantage = 0;

  /// Sets a turn's advantage and value target.
  THRONG_HD void step_back(const Objective& objective, Decision& decision, Moments& advantages) {
    const bool plain_return = objective.algorithm == Algorithm::kAuthors;
    const float decay = objective.discount * (plain_return ? 1.0F : objective.gae_lambda);
    // A product, not a choice: nvcc 13.0 unrolls a conditional load here with the offset of the next field.
    const float value = (plain_return ? 0.0F : 1.0F) * decision.value;
    advantage = decision.reward + objective.discount * next_value - value + decay * advantage;
    next_value = value;
    decision.value = value + advantage;
    decision.advantage = advantage;
    advantages.sum += advantage;
    advantages.squares += static_cast<double>(advantage) * advantage;
  }
};

/// A run's batch as a whole.
struct BatchSummary {
  int32_t steps;
  float shift;  ///< An advantage is used as `(advantage - shift) * scale`.
  float scale;
};

THRONG_HD BatchSummary summarise_batch(const Objective& objective, int episodes, int steps,
                                       Moments advantages) {
  if (steps < 2) return {steps, 0, 1};
  if (objective.algorithm == Algorithm::kAuthors)
    return {steps, 0, static_cast<float>(steps) / static_cast<float>(episodes)};
  const double mean = advantages.sum / steps;
  const double variance = advantages.squares / steps - mean * mean;
  return {steps, static_cast<float>(mean),
          static_cast<float>(1 / (sqrt(variance > 0 ? variance : 0) + 1e-6))};
}

struct Gain {
  float gain;
  float pull;  ///< Its derivative by the log-probability.
};

/// What the learner maximises in one turn, whose action now has this log-probability.
THRONG_HD Gain policy_gain(const Objective& objective, const BatchSummary& batch, const Decision& decision,
                           float log_probability) {
  const float advantage = (decision.advantage - batch.shift) * batch.scale;
  if (objective.algorithm != Algorithm::kPpo) return {advantage * log_probability, advantage};
  const float ratio = expf(log_probability - decision.log_probability);
  const float bound = advantage > 0 ? 1 + objective.clip : 1 - objective.clip;
  const bool clipped = advantage * ratio > advantage * bound;
  const float gain = advantage * (clipped ? bound : ratio);
  return {gain, clipped ? 0.0F : gain};
}

}  // namespace throng
