#pragma once

#include <map>
#include <tuple>

#include "nn/gpt2.hpp"

namespace throng {

/// Next-token training on packed batches. Only reading the loss waits for the device.
class Gpt2Trainer {
 public:
  /// Takes the memory for batches of up to `max_rows` tokens.
  Gpt2Trainer(Backend& backend, DType dtype, const Gpt2Weights& weights, const AdamSettings& settings,
              int64_t max_rows);

  /// Adds the batch's weighted loss to the total, and its gradient to the model's. `key` decides the dropout.
  void accumulate(const PackedBatch& batch, RandomKey key);
  /// Applies the gradient accumulated since the last update.
  void update(float learning_rate);
  /// Adds the batch's weighted loss, without dropout, to the total.
  void evaluate(const PackedBatch& batch) { submit(Mode::kEvaluate, batch); }
  [[nodiscard]] float loss() const { return loss_.download()[0]; }
  void set_loss(float total) { loss_.upload({&total, 1}); }
  /// Returns the total, and starts it again from zero.
  float take_loss();

  [[nodiscard]] Gpt2& model() { return model_; }
  [[nodiscard]] Adam& optimizer() { return optimizer_; }
  /// The memory of activations and their gradients.
  [[nodiscard]] size_t activation_bytes() const { return tape_.pool_bytes(); }

 private:
  [[nodiscard]] Tape::Step step_on(Gpt2Inputs inputs) const;
  void submit(Mode mode, const PackedBatch& batch);

  Gpt2 model_;
  Adam optimizer_;
  Tape tape_;
  BatchBuffer batch_;
  Buffer<float> loss_;
  std::map<std::tuple<Mode, int64_t, int64_t>, Graph> graphs_;  ///< By mode, rows and predictions.
};

}  // namespace throng
