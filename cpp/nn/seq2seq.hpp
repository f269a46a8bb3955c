// A sequence-to-sequence model: a bidirectional GRU reads the source, and a GRU that starts from its final
// states writes the target, with dot attention to the source (Luong et al., 2015).
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/safetensors.hpp"

namespace throng {

class Backend;

using TokenIds = std::vector<int32_t>;

struct Seq2SeqShape {
  /// The target word that starts and ends every sentence. Examples and results leave it out.
  static constexpr int32_t kBoundary = 0;
  static constexpr int kLongestSentence = 127;

  int source_words = 0;
  int target_words = 0;
  int hidden =
      256;  ///< Of the source's embedding and of each direction. The decoder has twice as many units.
};

struct Seq2SeqTraining {
  int epochs = 10;
  int batch = 32;
  float learning_rate = 1e-3F;
  float max_gradient_norm = 5.0F;
  float dropout = 0.5F;          ///< On the decoder's states.
  float teacher_forcing = 0.5F;  ///< The share of batches fed the true words; the others get the greedy ones.
  uint64_t seed = 0;
};

struct SentencePair {
  TokenIds source;  ///< A negative id is an unknown word.
  TokenIds target;
};

/// Hears of each step: the pairs done so far in all epochs, and the last whole epoch's loss per token, or 0.
using Seq2SeqReport = std::function<void(int64_t pairs, double loss)>;

/// Returns the weights after the last epoch.
TensorFile train_seq2seq(Backend& backend, const Seq2SeqShape& shape, const Seq2SeqTraining& training,
                         std::span<const SentencePair> pairs, const Seq2SeqReport& report = {});

/// Greedy decoding, cut at `max_tokens`.
std::vector<TokenIds> decode_seq2seq(Backend& backend, const Seq2SeqShape& shape, const TensorFile& weights,
                                     std::span<const TokenIds> sources, int max_tokens);

}  // namespace throng
