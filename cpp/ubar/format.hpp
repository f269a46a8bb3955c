// UBAR's sequences. A dialogue is its turns end to end, and a turn is five marked spans:
//
//     <sos_u> user <eos_u> <sos_b> belief <eos_b> <sos_db> matches <eos_db> <sos_a> acts <eos_a>
//     <sos_r> response <eos_r>
//
// A reply is all that follows `<sos_a>`, up to and with `<eos_r>`.
#pragma once

#include <array>
#include <string>

#include "rlhf/conversation.hpp"
#include "text/bpe.hpp"

namespace throng::ubar {

using rlhf::Conversation;
using rlhf::Tokens;
using rlhf::TokenSpan;

enum class Span : uint8_t { kUser, kBelief, kMatches, kActs, kResponse };
constexpr int kSpans = 5;

// The most tokens that a model may write.
constexpr int kLongestBelief = 60;
constexpr int kLongestResponse = 60;
constexpr int kLongestReply = 80;

/// Domains, acts, placeholders and markers, in UBAR's order. Each swallows the space before it, so a plain
/// `encode` gives the ids of UBAR's own tokeniser.
const std::vector<AddedToken>& added_tokens();

class Format {
 public:
  /// Fails unless the tokenizer has `added_tokens`, and `positions` leaves room for a prompt.
  Format(BpeTokenizer tokenizer, int positions);

  [[nodiscard]] const BpeTokenizer& tokenizer() const { return tokenizer_; }
  [[nodiscard]] int positions() const { return positions_; }
  /// A prompt keeps this many of its last tokens: 900 where the model has 1,024 positions.
  [[nodiscard]] int window() const;
  [[nodiscard]] int32_t opens(Span span) const { return markers_[2 * static_cast<size_t>(span)]; }
  [[nodiscard]] int32_t closes(Span span) const { return markers_[2 * static_cast<size_t>(span) + 1]; }
  [[nodiscard]] bool is_marker(int32_t token) const;

  /// Words as they stand inside a span: each carries the space before it.
  [[nodiscard]] Tokens words(std::string_view text) const;
  /// Appends the words between the span's markers.
  void append(Span span, std::string_view text, Tokens& tokens) const;
  /// Text that the tokenizer encodes to the same tokens, if it gave them. Added tokens stand between spaces.
  [[nodiscard]] std::string text(TokenSpan tokens) const;
  /// The same without markers or spare spaces, as the corpus has it and the scorers read it.
  [[nodiscard]] std::string plain(TokenSpan tokens) const;

  struct ReplyParts {
    TokenSpan acts;
    TokenSpan response;
    /// It is acts, `<eos_a> <sos_r>`, a response that is not empty and `<eos_r>`, with no other marker.
    bool well_formed;
  };
  /// Without `<eos_a>` both parts are empty; without `<eos_r>` the response is whatever was written.
  [[nodiscard]] ReplyParts split(TokenSpan reply) const;

 private:
  BpeTokenizer tokenizer_;
  int positions_;
  std::array<int32_t, 2 * kSpans> markers_{};
};

}  // namespace throng::ubar
