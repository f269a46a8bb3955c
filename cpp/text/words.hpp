// The ways in which the search-and-book system cuts text into words.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "data/files.hpp"

namespace throng {

using Words = std::vector<std::string>;

/// Also gives one form to letters that Unicode can write in several.
std::string lower_case(std::string_view text);
Words split_at_spaces(std::string_view text);
std::string join(const Words& words, std::string_view separator = " ");

/// Runs of two or more letters, digits or underscores, in lower case: what the state counts and retrieval
/// weighs.
Words counted_words(std::string_view text);

/// What the act classifier reads: numbers and punctuation but `?` and `!` dropped, contractions spelt out.
Words classifier_words(std::string_view text);

bool is_number(std::string_view token);
/// `18:30`, `1830`, `6pm` or `6:30pm`.
bool is_time(std::string_view token);

/// Turns raw text into the tokens that slot extraction reads: lower case, punctuation and contractions split
/// off, replacements applied, and neighbouring numbers joined.
class Normalizer {
 public:
  Normalizer() = default;
  /// Each line of the file holds words, a tab, and the words that replace them.
  explicit Normalizer(const Path& replacements);

  [[nodiscard]] Words tokens(std::string_view text) const;

 private:
  std::vector<std::pair<Words, Words>> replacements_;
};

}  // namespace throng
