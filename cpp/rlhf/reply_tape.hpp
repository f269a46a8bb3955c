// Passes of one or more GPT-2s over a batch of replies.
#pragma once

#include <optional>

#include "nn/gpt2.hpp"
#include "rlhf/reply_batch.hpp"

namespace throng::rlhf {

/// A `ReplyBatch` in device memory.
struct Replies {
  Gpt2Inputs inputs;
  int count;
  const int32_t* starts;
  const int32_t* last_rows;
};

/// A tape with room for a batch. Batches differ too much in shape for graphs to be used twice, and a pass is
/// long enough to hide its launches.
class ReplyTape {
 public:
  using Step = std::function<void(Tape&, const Replies&)>;
  struct Size {
    int64_t rows = 0;
    int64_t tokens = 0;  ///< Of the replies.
    int64_t replies = 0;

    [[nodiscard]] Size plus(Size other) const {
      return {rows + other.rows, tokens + other.tokens, replies + other.replies};
    }
    [[nodiscard]] Size or_larger(Size other) const {
      return {std::max(rows, other.rows), std::max(tokens, other.tokens), std::max(replies, other.replies)};
    }
    bool operator==(const Size&) const = default;
  };

  static Size size_of(const ReplyBatch& batch) {
    return {batch.packed.size(), batch.tokens(), batch.replies()};
  }

  ReplyTape(Backend& backend, DType dtype, const Gpt2Config& config);

  /// Makes room for batches up to this size, giving back the memory that smaller ones had.
  void reserve(Size size);
  /// Makes more room if the batch needs it.
  void load(const ReplyBatch& batch);
  /// The first step of each mode also takes the memory for the largest batch that there is room for.
  void run(Mode mode, const Step& step);
  /// Each token's surprisal under a frozen model. It stays in device memory until the next `load`.
  const float* surprisals_under(Gpt2& model);
  /// Likewise, each reply's score from a frozen model's scalar head.
  const float* rewards_under(const Gpt2& model);

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] Size room() const { return room_; }

 private:
  const float* keep(const Buffer<float>& kept, const std::function<Var(Tape&, const Replies&)>& compute);

  Backend& backend_;
  DType dtype_;
  Gpt2Config config_;
  Size room_;
  std::optional<Tape> tape_;
  std::optional<BatchBuffer> batch_;
  Buffer<int32_t> starts_;
  Buffer<int32_t> last_rows_;
  Buffer<float> surprisals_;
  Buffer<float> rewards_;
  Replies loaded_{};
  bool planned_[2] = {};
};

/// -log p of each token of the replies, as a column that gradients pass through. The logits stay in fp32: a
/// pretrained GPT-2's are near -100, where bf16 has steps of a half.
Var surprisals(Tape& tape, Gpt2& model, const Var& hidden, const Gpt2Inputs& inputs);

/// A ratio of probabilities, or a difference of rewards, means nothing if its two sides drop other units.
Gpt2Weights without_dropout(Gpt2Weights weights);

/// Null for an absent tensor.
inline float* column(const Tensor& tensor) { return static_cast<float*>(tensor.data); }

}  // namespace throng::rlhf
