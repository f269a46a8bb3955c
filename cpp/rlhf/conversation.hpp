// What a language model has heard and said, as tokens. Nothing here knows what the tokens mean.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace throng::rlhf {

using Tokens = std::vector<int32_t>;
using TokenSpan = std::span<const int32_t>;

struct Conversation {
  /// A stretch of `tokens` that the model writes. All that comes before it is its prompt.
  struct Reply {
    int32_t first;
    int32_t end;

    bool operator==(const Reply&) const = default;
  };

  Tokens tokens;
  std::vector<Reply> replies;

  /// The last `window` tokens, at most, before a reply.
  [[nodiscard]] TokenSpan prompt(size_t turn, int window) const {
    const int32_t end = replies[turn].first;
    return TokenSpan(tokens).first(end).last(std::min(end, window));
  }
  [[nodiscard]] TokenSpan reply(size_t turn) const {
    return TokenSpan(tokens).first(replies[turn].end).subspan(replies[turn].first);
  }

  bool operator==(const Conversation&) const = default;
};

/// Two replies to one prompt, of which the first is the better.
struct Pair {
  Tokens prompt;
  Tokens chosen;
  Tokens rejected;
};

/// The pairs of one dialogue. Their prompts begin alike, so they are computed together, and they are never
/// split between training and development.
using PairGroup = std::vector<Pair>;

}  // namespace throng::rlhf
