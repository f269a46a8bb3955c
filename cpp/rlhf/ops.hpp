// The losses of learning from preferences. A job gives some sums for each of its items, and takes in their
// totals; a backend adds them up in a fixed order. Pointers are to device memory. A surprisal is -log p.
#pragma once

#include "rl/gain.hpp"
#include "rlhf/noise.hpp"

namespace throng::rlhf {

struct Sums {
  static constexpr int kCount = 4;
  float of[kCount] = {};

  THRONG_HD void add(const Sums& other) {
    for (int i = 0; i < kCount; ++i) of[i] += other.of[i];
  }
};

/// The margin of a pair is its chosen reply's score less its rejected one's.
enum class PairObjective : uint8_t {
  kReward,  ///< The score is the scalar head's, and the loss is -log sigmoid(margin + noise).
  kDpo,     ///< The score is log(p / reference's p), and the loss is -log sigmoid(beta margin).
  kIpo,     ///< The score is that over the reply's length, and the loss is (margin - 1 / (2 beta))^2.
};

struct PairTotals {
  double loss = 0;
  double right = 0;  ///< Pairs with a positive margin. A tie counts half.
  double pairs = 0;
};

/// Replies `2 i` and `2 i + 1` are the chosen and the rejected one of pair `i`.
struct PairLoss {
  PairObjective objective;
  float beta;
  Noise noise;
  float noise_scale;
  RandomKey key;
  int count;
  const int32_t* starts;
  const float* outputs;    ///< The reward of each reply, or the surprisal of each token.
  const float* reference;  ///< Surprisals.
  float* gradients;        ///< Of the mean loss by `outputs`, unless null.
  PairTotals* totals;      ///< Added to.

  [[nodiscard]] THRONG_HD Sums item(int pair) const {
    const float margin = score(2 * pair) - score(2 * pair + 1);
    float loss = 0;
    float slope = 0;
    if (objective == PairObjective::kIpo) {
      const float miss = margin - 0.5F / beta;
      loss = miss * miss;
      slope = 2 * miss;
    } else {
      const float scale = objective == PairObjective::kDpo ? beta : 1;
      const float logit = scale * margin + noise_scale * draw_noise(noise, key.at(pair));
      loss = fmaxf(-logit, 0) + log1pf(expf(-fabsf(logit)));
      slope = -scale / (1 + expf(logit));
    }
    if (gradients != nullptr) {
      spread(2 * pair, slope / static_cast<float>(count));
      spread(2 * pair + 1, -slope / static_cast<float>(count));
    }
    return {{loss, margin == 0 ? 0.5F : static_cast<float>(margin > 0)}};
  }

  THRONG_HD void finish(const Sums& sums) const {
    *totals = {totals->loss + sums.of[0], totals->right + sums.of[1], totals->pairs + count};
  }

  [[nodiscard]] THRONG_HD float token_share(int reply) const {
    return objective == PairObjective::kIpo ? 1 / static_cast<float>(starts[reply + 1] - starts[reply]) : 1;
  }
  [[nodiscard]] THRONG_HD float score(int reply) const {
    if (objective == PairObjective::kReward) return outputs[reply];
    float sum = 0;
    for (int at = starts[reply]; at < starts[reply + 1]; ++at) sum += reference[at] - outputs[at];
    return sum * token_share(reply);
  }
  /// `slope` is by the reply's score.
  THRONG_HD void spread(int reply, float slope) const {
    if (objective == PairObjective::kReward) {
      gradients[reply] = slope;
      return;
    }
    for (int at = starts[reply]; at < starts[reply + 1]; ++at) gradients[at] = -slope * token_share(reply);
  }
};

/// Turns a reward model's output, whose zero and unit mean nothing, into a reward.
struct RewardScale {
  float mean = 0;
  float deviation = 1;

  [[nodiscard]] THRONG_HD float of(float output) const { return (output - mean) / deviation; }
};

/// Each reply is an episode, and each of its tokens an action. A token costs `kl_weight` times its log-ratio
/// to the reference, and the last one also earns the reply's reward.
struct TokenCredit {
  Objective objective;
  float kl_weight;
  RewardScale scale;
  int count;
  const int32_t* starts;
  const float* surprisals;
  const float* reference;
  const float* values;
  const float* outputs;  ///< The reward model's, by reply.
  Decision* decisions;
  float* divergences;  ///< By reply: the sum of its log-ratios.
  BatchSummary* summary;

  [[nodiscard]] THRONG_HD Sums item(int reply) const {
    Credit credit;
    Moments advantages;
    float earned = scale.of(outputs[reply]);
    float divergence = 0;
    for (int at = starts[reply + 1] - 1; at >= starts[reply]; --at) {
      const float log_ratio = reference[at] - surprisals[at];
      Decision decision{-surprisals[at], values[at], earned - kl_weight * log_ratio, 0, 0, 0};
      credit.step_back(objective, decision, advantages);
      decisions[at] = decision;
      divergence += log_ratio;
      earned = 0;
    }
    divergences[reply] = divergence;
    return {{static_cast<float>(advantages.sum), static_cast<float>(advantages.squares)}};
  }

  THRONG_HD void finish(const Sums& sums) const {
    *summary = summarise_batch(objective, count, starts[count], {sums.of[0], sums.of[1]});
  }
};

/// Means over a batch's tokens.
struct TokenFigures {
  float loss;
  float value_loss;
  float clipped;
  float ratio_gap;  ///< |ratio - 1|
};

/// PPO's clipped objective and the value's squared error.
struct TokenLoss {
  Objective objective;
  int count;
  const Decision* decisions;
  const BatchSummary* summary;
  const float* surprisals;
  const float* values;
  float* surprisal_gradients;  ///< Of the mean loss, as are the next.
  float* value_gradients;
  TokenFigures* figures;

  [[nodiscard]] THRONG_HD Sums item(int token) const {
    const Decision decision = decisions[token];
    const Gain gain = policy_gain(objective, *summary, decision, -surprisals[token]);
    const float error = values[token] - decision.value;
    surprisal_gradients[token] = gain.pull / static_cast<float>(count);
    value_gradients[token] = objective.value_weight * error / static_cast<float>(count);
    const float value_loss = 0.5F * error * error;
    return {{objective.value_weight * value_loss - gain.gain, value_loss,
             static_cast<float>(gain.pull != gain.gain),
             fabsf(expm1f(-surprisals[token] - decision.log_probability))}};
  }

  THRONG_HD void finish(const Sums& sums) const {
    const auto tokens = static_cast<float>(count);
    *figures = {sums.of[0] / tokens, sums.of[1] / tokens, sums.of[2] / tokens, sums.of[3] / tokens};
  }
};

class Ops {
 public:
  virtual ~Ops() = default;

  virtual void pair_loss(const PairLoss& job) = 0;
  virtual void token_credit(const TokenCredit& job) = 0;
  virtual void token_loss(const TokenLoss& job) = 0;
};

}  // namespace throng::rlhf
