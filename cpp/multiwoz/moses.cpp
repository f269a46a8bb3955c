#include "multiwoz/moses.hpp"

#include <map>

#include "multiwoz/strings.hpp"

namespace throng::multiwoz {
namespace {

/// A pattern that no word matches if it starts with an ASCII letter or digit, as most words do.
class WordTest {
 public:
  explicit WordTest(std::string_view pattern) : pattern_(pattern) {}
  bool operator()(std::string_view word) const {
    return !is_letter(word[0]) && !is_digit(word[0]) && pattern_.contains_match(word);
  }

 private:
  Regex pattern_;
};

std::string with_marks_apart(std::string_view text) {
  static const Rewrite rules[] = {
      {"", Regex(R"([^\p{L}\p{M}\p{Nd} .'`,-])"), " $0 "},
      {"..", Regex(R"(\.{2,})"), " $0 "},
      {",", Regex(R"((\P{N}),)"), "$1 , "},
      {",", Regex(R"(,(\P{N}))"), " , $1"},
      {",", Regex(R"((\p{N}),$)"), "$1 , "},
      {"'", Regex(R"((\P{L})'(\P{L}))"), "$1 ' $2"},
      {"'", Regex(R"(([^\p{L}\p{N}])'(\p{L}))"), "$1 ' $2"},
      {"'", Regex(R"((\p{L})'(\P{L}))"), "$1 ' $2"},
      {"'", Regex(R"((\p{L})'(\p{L}))"), "$1 '$2"},
      {"'", Regex(R"((\p{N})'s)"), "$1 's"},
      {".'", Regex(R"(\.' *$)"), " . '"},
  };
  std::string result = single_spaced(text);
  std::erase_if(result, [](char c) { return static_cast<unsigned char>(c) < ' '; });
  rewrite(result, rules);
  return result;
}

/// Whether a word that ends in a full stop keeps it, as an abbreviation does. `next` may be empty.
bool keeps_its_stop(std::string_view word, std::string_view next) {
  static const Regex letter(R"(\p{L})");
  static const Regex starts_small(R"(^\p{Ll})");
  const std::string_view stem = word.substr(0, word.size() - 1);
  return stem.empty() || stem.ends_with('.') || (contains(stem, ".") && letter.contains_match(stem)) ||
         is_one_of(stem, {"v", "vs", "rev"}) || (!next.empty() && starts_small.contains_match(next)) ||
         (stem == "pp" && !next.empty() && is_digit(next[0]));
}

std::string rejoined(const std::vector<std::string_view>& tokens) {
  static const WordTest opens(R"(^[\p{Sc}(\[{¿¡]+$)");
  static const WordTest closes(R"(^[,.?!:;\\%}\])]+$)");
  static const WordTest is_contraction(R"(^'\p{L})");
  static const WordTest is_quote(R"(^['"„“`]+$)");
  std::map<std::string_view, bool> inside;
  std::string text;
  bool space = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    bool to_left = closes(token) || (i > 0 && is_contraction(token));
    bool to_right = !to_left && opens(token);
    if (!to_left && is_quote(token)) {
      bool& is_open = inside[is_ascii(token) ? token : "\""];
      const bool possessive = !is_open && token == "'" && i > 0 && tokens[i - 1].ends_with('s');
      to_left = is_open || possessive;
      to_right = !to_left;
      is_open = to_right;
    }
    if (space && !to_left) text += ' ';
    text += token;
    space = !to_right;
  }
  return text;
}

}  // namespace

std::string moses_round_trip(std::string_view text) {
  const std::string spaced = with_marks_apart(text);
  const auto words = word_views(spaced);
  std::vector<std::string_view> tokens;
  tokens.reserve(2 * words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word.ends_with('.') && !keeps_its_stop(word, i + 1 < words.size() ? words[i + 1] : "")) {
      tokens.insert(tokens.end(), {word.substr(0, word.size() - 1), "."});
    } else {
      tokens.push_back(word);
    }
  }
  return rejoined(tokens);
}

}  // namespace throng::multiwoz
