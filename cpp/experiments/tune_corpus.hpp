// Text for tuning a language model: JSON Lines in, weighted token sequences out.
#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"
#include "text/bpe.hpp"

namespace throng {

/// A line is `{"text": ...}` or `{"prompt": ..., "completion": ...}`, with an optional `"weight"`.
struct TuningText {
  std::string origin;  ///< File and line.
  std::string prompt;  ///< Read by the model, and not learnt.
  std::string completion;
  float weight = 1.0F;
};

std::vector<TuningText> read_tuning_texts(const Path& path);

/// What becomes of a text that is longer than the limit. `kSplit` learns every token, in pieces.
enum class LongTexts : uint8_t { kSplit, kKeepEnd, kRefuse };

struct TuningEncoding {
  int max_tokens = 0;
  LongTexts long_texts = LongTexts::kSplit;
  int32_t end_token = -1;  ///< Ends each text, unless negative.
};

/// Each sequence has a token to learn. Its first token's weight is zero, as nothing predicts it.
struct TuningSequences {
  std::vector<std::vector<int32_t>> tokens;
  std::vector<std::vector<float>> weights;
  int64_t long_texts = 0;
  int64_t empty_texts = 0;  ///< Left out, as they have no token to learn.

  void add(const TuningText& text, const BpeTokenizer& tokenizer, const TuningEncoding& encoding);
  [[nodiscard]] int64_t size() const { return std::ssize(tokens); }
  [[nodiscard]] std::string fingerprint() const;
};

}  // namespace throng
