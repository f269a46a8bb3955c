// GPT-2 on the tape, for training and scoring.
#pragma once

#include "nn/gpt2_weights.hpp"
#include "nn/packed_batch.hpp"
#include "nn/parameters.hpp"
#include "nn/transformer_layers.hpp"

namespace throng {

/// A `PackedBatch` in device memory. Rows and predictions of padding, which change no result, may follow its
/// own.
struct Gpt2Inputs {
  int64_t rows = 0;
  const int32_t* tokens = nullptr;
  const int32_t* positions = nullptr;
  AttentionMask mask;
  int64_t predictions = 0;
  const int32_t* sources = nullptr;
  Targets targets;
};

/// Room on the device for one batch at a time.
class BatchBuffer {
 public:
  BatchBuffer(Backend& backend, const Gpt2Config& config, int64_t max_rows);

  /// Refuses a batch that does not fit the buffer or the model.
  Gpt2Inputs upload(const PackedBatch& batch);
  /// Where a batch of these sizes lies. On a GPU sizes are rounded up, so that few graphs serve all batches.
  [[nodiscard]] Gpt2Inputs layout(int64_t rows, int64_t predictions) const;

 private:
  Gpt2Config config_;
  int64_t max_rows_;
  int64_t multiple_;
  Buffer<int32_t> words_;
};

class Gpt2 {
 public:
  /// The name under which `GPT2ForSequenceClassification` keeps its head.
  static constexpr const char* kScalarHead = "score.weight";

  /// The model has a scalar head if the weights do.
  Gpt2(Backend& backend, DType dtype, const Gpt2Weights& weights);

  /// The trunk: each row's last hidden state, after the final norm.
  [[nodiscard]] Var hidden(Tape& tape, const Gpt2Inputs& inputs) const;
  /// Columns past the vocabulary are padding.
  [[nodiscard]] Var logits(Tape& tape, const Var& hidden) const;
  /// A loss: -log p of each prediction, whose weighted sum is minimised.
  Var token_losses(Tape& tape, const Var& hidden, const Gpt2Inputs& inputs) const;
  /// The scalar head on the given rows, as one fp32 column: rewards or values.
  [[nodiscard]] Var scalars(Tape& tape, const Var& hidden, const int32_t* rows, int64_t count) const;

  [[nodiscard]] const Gpt2Config& config() const { return config_; }
  [[nodiscard]] Parameters& parameters() { return parameters_; }
  [[nodiscard]] Gpt2Weights weights() const;

 private:
  [[nodiscard]] Var embed(Tape& tape, const Gpt2Inputs& inputs) const;

  Gpt2Config config_;
  Parameters parameters_;
};

/// Adds a scalar head of small random weights, in place of any that is there.
void add_scalar_head(Gpt2Weights& weights, uint64_t seed);

}  // namespace throng
