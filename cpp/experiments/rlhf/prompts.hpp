// Where PPO's prompts come from. A batch has neighbouring turns of a few dialogues, which share their
// context.
#pragma once

#include "experiments/rlhf/ppo_course.hpp"
#include "rl/bandit.hpp"
#include "ubar/online.hpp"

namespace throng::rlhf {

void to_json(Json& json, const Conversation& conversation);
void from_json(const Json& json, Conversation& conversation);

/// The prompts of every turn, in order, cut into batches.
std::vector<std::vector<TokenSpan>> batches_of(std::span<const Conversation> conversations, int batch,
                                               int window);

/// Every turn of dialogues that were held beforehand, which each epoch shuffles.
class RecordedPrompts final : public PromptSupply {
 public:
  RecordedPrompts(std::vector<Conversation> conversations, int batch, int window, RandomKey key);

  [[nodiscard]] int64_t steps_an_epoch() const override { return std::ssize(batches_); }
  std::vector<TokenSpan> prompts(int64_t step, PpoLearner& learner) override;
  [[nodiscard]] Json state() const override;
  void restore(const Json& /*state*/) override {}

 private:
  void shuffle(int64_t epoch);

  std::vector<Conversation> conversations_;
  int batch_;
  int window_;
  RandomKey key_;
  int64_t epoch_ = 0;
  std::vector<Conversation> shuffled_;
  std::vector<std::vector<TokenSpan>> batches_;
};

/// MUST for a language model. In each round the policy meets users by the strategy's shares, and then learns
/// from its turns. A bandit sets the shares by testing the policy with every user between rounds; it is all
/// that ever sees whether a goal was met.
class CrowdPrompts final : public PromptSupply {
 public:
  struct Rounds {
    int count;  ///< In an epoch.
    int64_t steps;
    int batch;
    int window;
    int test_dialogues;  ///< With each user.
  };

  /// `meeting` is the first round's, less its shares. Each round adds a line to the folder's metrics.
  CrowdPrompts(ubar::Online& online, ubar::Meeting meeting, std::vector<std::string> users,
               const Strategy& strategy, const BanditSettings& bandit, const Rounds& rounds,
               RunFolder& folder);

  [[nodiscard]] int64_t steps_an_epoch() const override { return rounds_.count * rounds_.steps; }
  std::vector<TokenSpan> prompts(int64_t step, PpoLearner& learner) override;
  [[nodiscard]] Json state() const override;
  void restore(const Json& state) override;

 private:
  void play_round(int64_t round, Generator& generator);
  [[nodiscard]] std::vector<double> test(int64_t round, Generator& generator) const;

  ubar::Online& online_;
  ubar::Meeting meeting_;
  std::vector<std::string> users_;
  bool adapts_;
  Rounds rounds_;
  RunFolder& folder_;
  Curriculum curriculum_;
  std::vector<int64_t> played_;  ///< In the last round, by user.
  std::vector<Conversation> conversations_;
};

}  // namespace throng::rlhf
