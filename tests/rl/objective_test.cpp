#include "rl/objective.hpp"

#include <array>

#include "rl/update.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

std::array<Step, 3> credited(const Objective& objective) {
  std::array<Step, 3> steps{};
  steps[0].decision = {0, 0.2F, -0.1F, 0, 0, 0};
  steps[1].decision = {0, 0.5F, -0.1F, 0, 0, 0};
  steps[2].decision = {0, 0.8F, 1.0F, 0, 0, 0};
  Moments moments;
  assign_credit(objective, steps.data(), 3, moments);
  return steps;
}

TEST(Objective, AdvantagesFollowTheirDefinitions) {
  const float whole_return = -0.1F - 0.09F + 0.81F;
  EXPECT_NEAR(credited({Algorithm::kAuthors})[0].decision.advantage, whole_return / 3, 1e-6);
  const Decision baseline = credited({Algorithm::kReinforce})[0].decision;
  EXPECT_NEAR(baseline.advantage, whole_return - 0.2F, 1e-6);
  EXPECT_NEAR(baseline.value, whole_return, 1e-6);
  // The three temporal differences are 0.15, 0.12 and 0.2.
  EXPECT_NEAR(credited({Algorithm::kPpo, 0.9F, 0.5F})[0].decision.advantage,
              0.15 + 0.45 * 0.12 + 0.45 * 0.45 * 0.2, 1e-6);
}

TEST(Objective, RewardsArePlainOrShaped) {
  EXPECT_EQ(reward_for(Ending::kNotYet, SystemAct::kPresentResult, false), -0.1F);
  EXPECT_EQ(reward_for(Ending::kNotYet, SystemAct::kPresentResult, true), 1.0F);
  EXPECT_EQ(reward_for(Ending::kNotYet, SystemAct::kAskType, true), -0.1F);
  EXPECT_EQ(reward_for(Ending::kOutOfTurns, SystemAct::kPresentResult, true), -1.0F);
  EXPECT_EQ(reward_for(Ending::kSuccess, SystemAct::kNoMatch, false), 1.0F);
}

TEST(Objective, PpoClipsOnlyTheGainAndTheAuthorsIgnoreTheMask) {
  const std::array<float, kPolicyOutputs> outputs{};
  std::array<float, kPolicyOutputs> slopes{};
  const auto loss = [&](Algorithm algorithm, float old_probability, float advantage) {
    return turn_loss({algorithm}, {1, 0, 1}, {std::log(old_probability), 0, 0, advantage, 0, 0b11},
                     outputs.data(), slopes.data());
  };
  EXPECT_NEAR(loss(Algorithm::kPpo, 0.25F, 1), -1.2F, 1e-6);
  EXPECT_EQ(slopes[0], 0);
  EXPECT_NEAR(loss(Algorithm::kPpo, 0.25F, -1), 2.0F, 1e-6);
  EXPECT_NEAR(slopes[0], 1.0F, 1e-6);
  EXPECT_EQ(slopes[2], 0);
  EXPECT_NEAR(loss(Algorithm::kAuthors, 1, 1), std::log(6.0F), 1e-6);
  EXPECT_NEAR(slopes[2], 1.0F / 6, 1e-6);
}

TEST(Objective, SamplingFollowsTheMaskedSoftmax) {
  const std::array<float, kActions> logits = {0, 9, std::log(3.0F), 9, 9, 9};
  const ActionDistribution policy(logits.data(), 0b101);
  EXPECT_EQ(policy.sample(0b101, 0.249F), 0);
  EXPECT_EQ(policy.sample(0b101, 0.251F), 2);
  EXPECT_EQ(policy.sample(0b101, 1.0F), 2);
  EXPECT_EQ(best_action(logits.data(), 0b101), 2);
}

TEST(Objective, AdamMatchesTheTextbookInDoublePrecision) {
  const OptimizerSettings settings{
      .learning_rate = 0.1F, .anneal_per_step = 0.125F, .max_gradient_norm = 1, .l2 = 0.5F};
  OptimizerState state;
  Update job;
  job.optimizer = settings;
  job.shards = 0;
  job.states = &state;
  std::array<float, 3> ours = {1, 0, 0};
  std::array<double, 3> book = {1, 0, 0};
  for (int step = 1; step <= 5; ++step) {
    job.begin_step(0, 16);
    state.adam.update(settings.adam(), settings.l2, static_cast<float>(step), ours[0], ours[1], ours[2]);
    const double gradient = step / 4.0 + 0.5 * book[0];
    book[1] = 0.9 * book[1] + 0.1 * gradient;
    book[2] = 0.999 * book[2] + 0.001 * gradient * gradient;
    book[0] -= (1 - (step - 1) / 8.0) * 0.1 * book[1] / (1 - std::pow(0.9, step)) /
               (std::sqrt(book[2] / (1 - std::pow(0.999, step))) + 1e-8);
  }
  EXPECT_NEAR(ours[0], book[0], 2e-5);
}

}  // namespace
}  // namespace throng::testing
