// A sentence classifier: embedding, two bidirectional GRU layers, and a linear layer on the top layer's
// two final states.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/buffer.hpp"
#include "data/safetensors.hpp"

namespace throng {

struct ClassifierShape {
  int vocabulary = 0;
  int classes = 0;
  int embedding = 50;
  int hidden = 200;  ///< Per direction; at most 256.
};

struct ClassifierTraining {
  int epochs = 4;
  int batch = 64;
  float learning_rate = 3e-3F;
  float l2 = 1e-4F;
  float dropout = 0.3F;
  float max_gradient_norm = 10.0F;
  uint64_t seed = 0;
  bool anneal = true;  ///< Whether the learning rate falls linearly to zero.
};

struct LabelledSentence {
  std::vector<int32_t> tokens;
  int32_t label = 0;
};

/// Called after each epoch with its number (from 1), the mean training loss and the validation accuracy in
/// percent.
using EpochReport = std::function<void(int epoch, double loss, double accuracy)>;

/// Trains from random weights and returns those of the epoch with the best validation accuracy, under
/// PyTorch's names and layouts. The same arguments on the same backend give the same weights.
TensorFile train_classifier(Backend& backend, const ClassifierShape& shape,
                            const ClassifierTraining& training, std::span<const LabelledSentence> train,
                            std::span<const LabelledSentence> valid, const EpochReport& report);

/// Sentences in device memory: row `i` starts at `tokens + i * stride` and has `lengths[i]` tokens,
/// from 0 to `stride`.
struct SentenceBatch {
  const int32_t* tokens = nullptr;
  const int32_t* lengths = nullptr;
  int stride = 0;
  int count = 0;
};

/// Sentences copied to a device, in rows as wide as the longest.
class SentenceBuffer {
 public:
  SentenceBuffer(Backend& backend, std::span<const LabelledSentence> sentences);

  [[nodiscard]] SentenceBatch batch() const {
    return {tokens_.data(), lengths_.data(), stride_, static_cast<int>(lengths_.size())};
  }

 private:
  Buffer<int32_t> tokens_;
  Buffer<int32_t> lengths_;
  int stride_ = 0;
};

constexpr int kMaxSentenceLength = 1023;

/// The label of a row whose length or tokens are out of range. Its logits are NaN.
constexpr int32_t kMalformedSentence = -1;

/// Batched inference with frozen weights. A sentence's logits do not depend on the rest of its batch.
/// An empty sentence has final states of zero, so its logits are the linear layer's bias.
class Classifier {
 public:
  /// Memory is sized here for sentences of up to `max_length` tokens. It is bounded: a batch may have any
  /// size.
  Classifier(Backend& backend, const ClassifierShape& shape, const TensorFile& weights, int max_length);
  Classifier(const Classifier&) = delete;
  Classifier& operator=(const Classifier&) = delete;
  ~Classifier();

  /// Writes `labels[count]` and, unless it is null, `logits[count][classes]`. It does not allocate or
  /// synchronise, so it can be recorded in a graph.
  void classify(const SentenceBatch& batch, int32_t* labels, float* logits = nullptr);

  /// The share of `sentences` that get their label, in percent.
  double accuracy(std::span<const LabelledSentence> sentences);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace throng
