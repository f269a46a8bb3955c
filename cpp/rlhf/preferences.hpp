// Preferences as text, in the JSON Lines that other RLHF tools read and write.
#pragma once

#include <string>

#include "rlhf/conversation.hpp"
#include "text/bpe.hpp"

namespace throng::rlhf {

struct Preference {
  std::string prompt;
  std::string chosen;
  std::string rejected;
  std::string dialogue = {};  ///< Optional in a file.
  std::string origin = {};    ///< File and line, for messages.
};

std::vector<Preference> read_preferences(const Path& path);
void write_preferences(const Path& path, std::span<const Preference> preferences);

struct EncodedPreferences {
  std::vector<PairGroup> groups;  ///< In order of first appearance.
  int64_t pairs = 0;              ///< In the groups.
  int64_t equal = 0;              ///< Left out, as both replies have the same tokens.
};

/// Prompt and replies are encoded apart. A prompt keeps its last `window` tokens, and fewer if its longer
/// reply would not fit the model's `positions`. Pairs that name no dialogue are grouped by their prompts: one
/// that continues another's belongs with it.
EncodedPreferences encode_preferences(std::span<const Preference> preferences, const BpeTokenizer& tokenizer,
                                      int window, int positions);

}  // namespace throng::rlhf
