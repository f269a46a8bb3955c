// PPO on tokens. A reply is an episode, whose reward comes from a reward model; the learner sees prompts and
// nothing else.
#pragma once

#include "nn/decode/generator.hpp"
#include "rlhf/ops.hpp"
#include "rlhf/reply_tape.hpp"

namespace throng::rlhf {

struct PpoSettings {
  Objective objective = {.discount = 1, .gae_lambda = 0.95F, .clip = 0.2F, .value_weight = 0.1F};
  float kl_weight = 0.05F;
  int passes = 4;    ///< Optimiser steps on each batch.
  int max_new = 80;  ///< A reply of this length is cut off, and rewarded as it stands.
  int32_t stop_token = -1;
  AdamSettings adam = {};
};

/// Prompts, and the replies that the policy drew.
struct Rollouts {
  std::vector<TokenSpan> prompts;
  std::vector<Tokens> replies;
  std::vector<float> log_probs = {};  ///< Of all their tokens, as the generator gave them.

  [[nodiscard]] ReplyBatch batch() const;
  /// The share of the replies that are distinct.
  [[nodiscard]] double diversity() const;
};

/// By reply, under the policy as it was before any step on them.
struct Appraisal {
  std::vector<float> outputs;      ///< The reward model's, not yet scaled.
  std::vector<float> divergences;  ///< log(p / reference's p), whose mean estimates the KL divergence.
};

class PpoLearner {
 public:
  /// `start` is also the reference. The policy gains a value head of zeros. The generator, whose weights this
  /// overwrites, must outlive it.
  PpoLearner(Backend& backend, DType dtype, Generator& generator, const Gpt2Weights& start,
             const Gpt2Weights& reward_model, const PpoSettings& settings);

  /// Draws from the policy's whole distribution at temperature 1, which is the one that the loss assumes.
  Rollouts sample(std::vector<TokenSpan> prompts, RandomKey key);
  Appraisal appraise(const Rollouts& rollouts);
  /// Takes `passes` steps. Only the results wait for the device.
  Appraisal learn(const Rollouts& rollouts, float learning_rate);

  // The parts of `learn`: `begin`, and then `accumulate` before each of the optimiser's steps.
  void begin(const Rollouts& rollouts);
  void accumulate();
  [[nodiscard]] Appraisal appraisal() const;
  /// Of the last pass.
  [[nodiscard]] TokenFigures figures() const { return figures_.download()[0]; }
  /// Of the batch's tokens, in order.
  [[nodiscard]] std::vector<Decision> decisions() const { return decisions_.download(0, tokens_); }

  /// The generator, with the policy's present weights.
  Generator& generator();
  [[nodiscard]] const PpoSettings& settings() const { return settings_; }
  [[nodiscard]] Gpt2& model() { return policy_; }
  [[nodiscard]] Adam& optimizer() { return optimizer_; }

  RewardScale scale;

 private:
  void pass(Mode mode);

  PpoSettings settings_;
  Generator& generator_;
  Gpt2 policy_;
  Gpt2 reference_;
  Gpt2 reward_model_;
  Adam optimizer_;
  ReplyTape tape_;
  const float* reference_surprisals_ = nullptr;
  const float* outputs_ = nullptr;
  Buffer<Decision> decisions_;
  Buffer<float> divergences_;
  Buffer<BatchSummary> summary_;
  Buffer<TokenFigures> figures_;
  int replies_ = 0;
  int tokens_ = 0;
  bool credited_ = false;
};

}  // namespace throng::rlhf
