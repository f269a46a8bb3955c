// Rewards, returns and losses of the three learners, one episode or one turn at a time.
#pragma once

#include <cmath>

#include "rl/policy.hpp"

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

struct alignas(16) Step {
  Decision decision;
  State state;
};

THRONG_HD float final_reward(Ending ending) { return ending == Ending::kSuccess ? 1.0F : -1.0F; }

THRONG_HD float reward_for(Ending ending, SystemAct act, bool shaped) {
  if (ending != Ending::kNotYet) return final_reward(ending);
  return shaped && act != SystemAct::kAskType ? 1.0F : -0.1F;
}

struct Moments {
  double sum = 0;
  double squares = 0;
};

/// Sets the advantages and value targets of a finished episode, by generalised advantage estimation.
THRONG_HD void assign_credit(const Objective& objective, Step* steps, int turns, Moments& advantages) {
  const bool plain_return = objective.algorithm == Algorithm::kAuthors;
  const float decay = objective.discount * (plain_return ? 1.0F : objective.gae_lambda);
  const float baseline = plain_return ? 0.0F : 1.0F;
  float next_value = 0;
  float advantage = 0;
  for (int turn = turns - 1; turn >= 0; --turn) {
    Decision& decision = steps[turn].decision;
    // A product, not a choice: nvcc 13.0 unrolls a conditional load here with the offset of the next field.
    const float value = baseline * decision.value;
    advantage = decision.reward + objective.discount * next_value - value + decay * advantage;
    next_value = value;
    decision.value = value + advantage;
    // The authors average over an episode's turns first, and then over episodes.
    decision.advantage = plain_return ? advantage / static_cast<float>(turns) : advantage;
    advantages.sum += advantage;
    advantages.squares += static_cast<double>(advantage) * advantage;
  }
}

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

/// One turn's loss. Writes its derivative by each of the policy's outputs to `slopes`.
THRONG_HD float turn_loss(const Objective& objective, const BatchSummary& batch, const Decision& decision,
                          const float* outputs, float* slopes) {
  const uint32_t allowed = objective.algorithm == Algorithm::kAuthors ? bit(kActions) - 1 : decision.allowed;
  const ActionDistribution policy(outputs, allowed);
  const float advantage = (decision.advantage - batch.shift) * batch.scale;
  const float log_probability = policy.log_probability_of(decision.action);

  float gain = advantage * log_probability;
  float pull = advantage;  // The derivative of the gain by the log-probability.
  if (objective.algorithm == Algorithm::kPpo) {
    const float ratio = expf(log_probability - decision.log_probability);
    const float bound = advantage > 0 ? 1 + objective.clip : 1 - objective.clip;
    const bool clipped = advantage * ratio > advantage * bound;
    gain = advantage * (clipped ? bound : ratio);
    pull = clipped ? 0.0F : gain;
  }

  float entropy = 0;
  for (int a = 0; a < kActions; ++a) entropy -= policy.probability[a] * policy.log_probability[a];
  for (int a = 0; a < kActions; ++a) {
    const float p = policy.probability[a];
    slopes[a] = pull * (p - (a == decision.action ? 1.0F : 0.0F)) +
                objective.entropy_weight * p * (policy.log_probability[a] + entropy);
  }
  const float error = outputs[kValueOutput] - decision.value;
  slopes[kValueOutput] = objective.value_weight * error;
  return -gain - objective.entropy_weight * entropy + 0.5F * objective.value_weight * error * error;
}

}  // namespace throng
