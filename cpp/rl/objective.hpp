// Rewards, returns and losses of the three learners, one episode or one turn at a time.
#pragma once

#include <cmath>

#include "rl/gain.hpp"
#include "rl/policy.hpp"

namespace throng {

struct alignas(16) Step {
  Decision decision;
  State state;
};

THRONG_HD float reward_for(Ending ending, SystemAct act, bool shaped) {
  if (ending != Ending::kNotYet) return ending == Ending::kSuccess ? 1.0F : -1.0F;
  return shaped && act != SystemAct::kAskType ? 1.0F : -0.1F;
}

/// Sets the advantages and value targets of a finished episode, by generalised advantage estimation.
THRONG_HD void assign_credit(const Objective& objective, Step* steps, int turns, Moments& advantages) {
  Credit credit;
  for (int turn = turns - 1; turn >= 0; --turn) {
    Decision& decision = steps[turn].decision;
    credit.step_back(objective, decision, advantages);
    // The authors average over an episode's turns first, and then over episodes.
    if (objective.algorithm == Algorithm::kAuthors) decision.advantage /= static_cast<float>(turns);
  }
}

/// One turn's loss. Writes its derivative by each of the policy's outputs to `slopes`.
THRONG_HD float turn_loss(const Objective& objective, const BatchSummary& batch, const Decision& decision,
                          const float* outputs, float* slopes) {
  const uint32_t allowed = objective.algorithm == Algorithm::kAuthors ? bit(kActions) - 1 : decision.allowed;
  const ActionDistribution policy(outputs, allowed);
  const auto [gain, pull] =
      policy_gain(objective, batch, decision, policy.log_probability_of(decision.action));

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
