// Learning from pairs of replies: a reward model, or the policy itself by DPO or IPO.
#pragma once

#include "rlhf/ops.hpp"
#include "rlhf/reply_tape.hpp"

namespace throng::rlhf {

struct PairSettings {
  PairObjective objective = PairObjective::kReward;
  float beta = 0.1F;           ///< Of DPO and IPO.
  Noise noise = Noise::kNone;  ///< Of a reward model, in training only.
  float noise_scale = 0;
};

/// Each pair's chosen reply, then its rejected one.
ReplyBatch pack_pairs(std::span<const PairGroup* const> groups);

class PairLearner {
 public:
  /// A reward model's `start` has a scalar head. For DPO and IPO `start` is also the reference.
  PairLearner(Backend& backend, DType dtype, const Gpt2Weights& start, const PairSettings& settings,
              const AdamSettings& adam);

  void reserve(ReplyTape::Size size) { tape_.reserve(size); }
  /// Adds the gradient of the batch's mean loss to the model's, and the batch to the totals. `key` decides
  /// the noise. It does not wait for the device.
  void accumulate(const ReplyBatch& pairs, RandomKey key) { pass(Mode::kTrain, pairs, key); }
  void update(float learning_rate);
  /// Adds the batch, without noise, to the totals.
  void evaluate(const ReplyBatch& pairs) { pass(Mode::kEvaluate, pairs, {}); }

  [[nodiscard]] PairTotals totals() const { return totals_.download()[0]; }
  void set_totals(const PairTotals& totals) { totals_.upload({&totals, 1}); }
  [[nodiscard]] Gpt2& model() { return model_; }
  [[nodiscard]] Adam& optimizer() { return optimizer_; }

 private:
  void pass(Mode mode, const ReplyBatch& pairs, RandomKey key);

  PairSettings settings_;
  Gpt2 model_;
  Adam optimizer_;
  std::optional<Gpt2> reference_;
  ReplyTape tape_;
  Buffer<PairTotals> totals_;
};

}  // namespace throng::rlhf
