// The text that a GPT user reads and writes. Training and decoding build their sequences from the same parts.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "text/bpe.hpp"
#include "users/corpus.hpp"

namespace throng::gpt {

using Tokens = std::vector<int32_t>;

struct Form {
  /// The paper's form. The released one recalls only the previous span and sentence.
  bool whole_history = false;
  bool acts = true;
};

constexpr const char* kEndOfSystem = "[eos_resp]";
constexpr const char* kEndOfSpan = "[eos_request]";
constexpr const char* kEndOfActs = "[eos_pol]";
constexpr const char* kEndOfSentence = "[eos_utt]";
constexpr int kMostSpanTokens = 60;
constexpr int kMostReplyTokens = 80;
constexpr int kLeastPositions = 256;  ///< Room for those, a goal and a prompt.

/// The delimiters, then the acts, then the placeholders.
std::vector<AddedToken> added_tokens(const Schema& schema);

/// The goal from turn to turn. In the paper's form, the first no-offer makes a new one of the second choice.
struct GoalState {
  SlotSet replaced = 0;  ///< The search slots that have given way to their second choice.
  bool is_new = false;   ///< Whether that happened in this turn.

  void advance(Form form, const GoalOutline& goal, bool no_offer);
};

// Each part ends with its delimiter.
std::string system_part(const std::string& sentence);
std::string span_part(const Span& span);
std::string goal_part(const Schema& schema, const GoalOutline& goal, GoalState state);
std::string acts_part(const Schema& schema, const std::vector<UserTurn>& acts);
std::string sentence_part(const std::string& sentence);

/// Sets closing punctuation off from its word, so that typed and tokenised sentences look alike, and puts a
/// space before each word.
std::string spaced(std::string_view text);

/// Encodes `spaced(text)`, and remembers each word's tokens.
class WordEncoder {
 public:
  explicit WordEncoder(const BpeTokenizer& tokenizer) : tokenizer_(tokenizer) {}

  void append(std::string_view text, Tokens& tokens);
  [[nodiscard]] Tokens operator()(std::string_view text);
  /// The id of an added token.
  [[nodiscard]] int32_t id(const char* word) const { return tokenizer_.id(spaced(word)); }

 private:
  const BpeTokenizer& tokenizer_;
  std::unordered_map<std::string, Tokens> words_;
};

struct Reply {
  UserAct act = UserAct::kInformType;  ///< Meaningless in a form without acts.
  std::string sentence;
};

/// Reads what a network wrote after the goal. There is no reply without a word to say or, in a form with
/// acts, without an act.
std::optional<Reply> parse_reply(Form form, const BpeTokenizer& tokenizer, std::span<const int32_t> tokens);

}  // namespace throng::gpt
