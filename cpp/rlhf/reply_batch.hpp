// Replies with their prompts, packed so that what prompts have in common is computed once.
#pragma once

#include "nn/packed_batch.hpp"
#include "rlhf/conversation.hpp"

namespace throng::rlhf {

/// Neither part is empty.
struct Exchange {
  TokenSpan prompt;
  TokenSpan reply;
};

struct ReplyBatch {
  /// Two exchanges share a tree if one's prompt begins the other, as the turns of a dialogue do.
  explicit ReplyBatch(std::span<const Exchange> exchanges);

  [[nodiscard]] int replies() const { return static_cast<int>(last_rows.size()); }
  [[nodiscard]] int64_t tokens() const { return starts.back(); }

  /// It predicts each token of each reply, in the order given.
  PackedBatch packed;
  std::vector<int32_t> starts;     ///< Reply `i` has the predictions from `starts[i]` to `starts[i + 1]`.
  std::vector<int32_t> last_rows;  ///< Of each reply's last token.
};

}  // namespace throng::rlhf
