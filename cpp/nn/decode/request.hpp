// What callers of the generation engine write and read. It is plain data, so a kernel can do both.
#pragma once

#include <cstdint>

#include "core/random.hpp"

namespace throng {

/// Applied in this order: temperature, top-k, top-p. Tokens that tie at a cut are all kept.
struct Sampling {
  /// Zero is greedy, with the log-probabilities of the model's own softmax.
  float temperature = 0;
  int32_t top_k = 0;  ///< Zero keeps all.
  float top_p = 1;
};

/// Appends `forced` given tokens, then generates until a stop token, which is kept, or the limit.
struct GenerationStage {
  static constexpr int kMostStops = 4;

  int32_t forced = 0;
  int32_t max_new = 0;
  int32_t stops[kMostStops] = {-1, -1, -1, -1};
};

struct GenerationRequest {
  static constexpr int kMostStages = 3;
  static constexpr int32_t kScoreNothing = INT32_MAX;

  int32_t length = 0;  ///< Of the prompt; at least 1.
  /// Given tokens, in the prompt or forced, get log-probabilities from this position on; at least 1.
  int32_t score_from = kScoreNothing;
  Sampling sampling = {};
  RandomKey key = {};                        ///< The token at position `p` is drawn with `key.at(p)`.
  GenerationStage stages[kMostStages] = {};  ///< Run in order. An unused one does nothing.
};

enum class Finish : int32_t {
  kLimit,    ///< It generated `max_new` tokens.
  kStop,     ///< Its last token is a stop token.
  kContext,  ///< The row, or the model's positions, had no room for the next token or the forced ones.
};

struct GenerationResult {
  int32_t length = 0;                                       ///< Of the whole sequence, prompt included.
  int32_t stage_ends[GenerationRequest::kMostStages] = {};  ///< The length after each stage.
  Finish finishes[GenerationRequest::kMostStages] = {};
};

/// Arrays in device memory, with a row for each request.
struct GenerationBatch {
  int32_t count = 0;
  const GenerationRequest* requests = nullptr;
  GenerationResult* results = nullptr;
  int32_t* tokens = nullptr;  ///< [count][stride]: each whole prompt, which is extended in place.
  int32_t stride = 0;
  /// [count][stride], or null. Written at the positions of generated and scored tokens only.
  float* log_probs = nullptr;
  const int32_t* forced = nullptr;  ///< [count][forced_stride]: the forced tokens of all stages, in order.
  int32_t forced_stride = 0;
};

}  // namespace throng
