// String handling for whole corpora, where a regular expression for every step would take most of the time.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng::multiwoz {

/// A map that keeps its keys in the order in which they came, on which spans and scores depend.
template <class Value>
using Ordered = std::vector<std::pair<std::string, Value>>;
using Slots = Ordered<std::string>;
/// Slots by domain.
using State = Ordered<Slots>;

template <class Value>
const Value* lookup(const Ordered<Value>& map, std::string_view key) {
  for (const auto& [name, value] : map) {
    if (name == key) return &value;
  }
  return nullptr;
}

/// The value of `key`, which goes last if it is new.
template <class Value>
Value& entry(Ordered<Value>& map, std::string_view key) {
  for (auto& [name, value] : map) {
    if (name == key) return value;
  }
  return map.emplace_back(key, Value{}).second;
}

/// What `table` has for `key`, or else `key` itself.
std::string renamed(const Slots& table, std::string_view key);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}
inline bool has_word(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }
inline bool is_ascii(std::string_view text) {
  unsigned bits = 0;
  for (const unsigned char c : text) bits |= c;
  return bits < 0x80;
}
/// The value of up to six digits, or -1 for anything else.
int small_number(std::string_view digits);

std::string lowered(std::string_view text);
std::string_view trimmed(std::string_view text);
/// The runs of anything but white space, as views into `text`.
std::vector<std::string_view> word_views(std::string_view text);
std::string single_spaced(std::string_view text);
/// One pass from left to right.
void substitute(std::string& text, std::string_view from, std::string_view to);
/// Replaces each match by what `replacement` makes of it.
template <class Replacement>
void substitute(std::string& text, const Regex& pattern, Replacement replacement) {
  std::string result;
  size_t done = 0;
  for (const std::string_view match : pattern.find_all(text)) {
    const auto start = static_cast<size_t>(match.data() - text.data());
    result.append(text, done, start - done).append(replacement(match));
    done = start + match.size();
  }
  if (done > 0) text = result.append(text, done);
}

struct Rewrite {
  std::string_view needs;  ///< Part of every match, so that text without it is passed over at once.
  Regex pattern;
  std::string_view replacement;
};
void rewrite(std::string& text, std::span<const Rewrite> rules);

}  // namespace throng::multiwoz
