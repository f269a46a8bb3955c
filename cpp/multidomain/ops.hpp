// The operations of the multi-domain task. All pointers and tensors are in device memory.
#pragma once

#include "core/tensor.hpp"
#include "multidomain/lanes.hpp"

namespace throng::multidomain {

/// The widths of the networks' inputs and outputs, padded with zeros for aligned products.
constexpr int kPaddedFeatures = round_up(kFeatures, 8);
constexpr int kPaddedActions = round_up(kActions, 8);
constexpr int kPaddedValues = 8;

/// The logit of a policy that knows nothing, and takes about four actions in a turn. Entropy is measured
/// relative to it: plain entropy pulls each of the 209 actions towards one half, and learning collapses.
constexpr float kPriorLogit = -4;

/// Writes each turn's actions and their log-probability.
struct Choice {
  Tensor logits;  ///< A row for each lane.
  const Lane* lanes;
  Turn* turns;
  bool greedy;  ///< Takes the actions that are likelier than not.

  [[nodiscard]] THRONG_HD RandomKey key_of(int64_t row) const {
    return lanes[row].dialogue.turn_key(Purpose::kSystem);
  }
  [[nodiscard]] THRONG_HD bool takes(RandomKey key, int action, float logit, float probability) const {
    // The draw is never zero, which would take an action however unlikely.
    return greedy ? logit > 0 : 1 - key.at(action).uniform() <= probability;
  }
};

/// Some turns in a row of every lane. A dialogue that they cut short is taken to be worth its value.
struct Horizon {
  Objective objective;
  int lanes;
  int steps;
  Turn* turns;          ///< [step][lane]
  const float* values;  ///< [step][lane], with one more step.
  Moments* moments;     ///< Scratch memory, by lane.
  BatchSummary* summary;

  THRONG_HD void assign_credit(int lane) const {
    Moments own;
    Credit credit{values[static_cast<int64_t>(steps) * lanes + lane]};
    for (int64_t at = static_cast<int64_t>(steps - 1) * lanes + lane; at >= 0; at -= lanes) {
      if (turns[at].ends) credit = {};
      turns[at].decision.value = values[at];
      credit.step_back(objective, turns[at].decision, own);
    }
    moments[lane] = own;
  }
  THRONG_HD void summarise(Moments all) const {
    *summary = summarise_batch(objective, lanes, lanes * steps, all);
  }
};

/// The loss of each turn of a minibatch, and the gradient of their mean.
struct Loss {
  Objective objective;
  bool imitates = false;  ///< The policy's part is then the likelihood of the actions alone.
  const BatchSummary* summary;
  const Turn* turns;
  float* losses;
  const float* entropy_share = nullptr;  ///< Of the objective's weight; all of it if null.
  Tensor logits = {};
  Tensor values = {};
  Tensor logit_gradients = {};  ///< Both are absent where only the losses are wanted.
  Tensor value_gradients = {};

  /// For a logit x with probability p, the slope is `residual` (p - taken) + `spread` (x - prior) p (1 - p).
  struct Slopes {
    float residual;
    float spread;
    float value;
    float loss;
  };

  /// `entropy` is the sum of softplus(x) - (x - prior) p, which leaves out a constant.
  [[nodiscard]] THRONG_HD Slopes of_turn(int64_t row, float log_probability, float entropy,
                                         float value) const {
    const Decision& decision = turns[row].decision;
    const Gain gain =
        imitates ? Gain{log_probability, 1} : policy_gain(objective, *summary, decision, log_probability);
    const float entropy_weight =
        imitates ? 0 : objective.entropy_weight * (entropy_share != nullptr ? *entropy_share : 1);
    const float error = value - decision.value;
    const float share = 1 / static_cast<float>(logits.rows);
    return {share * gain.pull, share * entropy_weight, share * objective.value_weight * error,
            -gain.gain - entropy_weight * entropy + 0.5F * objective.value_weight * error * error};
  }
};

class Ops {
 public:
  virtual ~Ops() = default;

  virtual void play(const ScriptedPlay& job) = 0;
  /// Opens a dialogue of `series` in every lane, counting from `first`.
  virtual void start(const Lanes& lanes, RandomKey series, uint64_t first) = 0;
  virtual void exchange(const Exchange& job) = 0;
  virtual void word(const Speech& job) = 0;

  /// Writes each lane's features as a row of zeros and ones.
  virtual void observe(const Lane* lanes, const Tensor& inputs) = 0;
  virtual void choose(const Choice& job) = 0;
  virtual void assign_credit(const Horizon& job) = 0;
  virtual void loss(const Loss& job) = 0;
};

}  // namespace throng::multidomain
