#include "multiwoz/strings.hpp"

namespace throng::multiwoz {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

std::string renamed(const Slots& table, std::string_view key) {
  const std::string* name = lookup(table, key);
  return name != nullptr ? *name : std::string(key);
}

int small_number(std::string_view digits) {
  if (digits.empty() || digits.size() > 6) return -1;
  int value = 0;
  for (const char c : digits) {
    if (!is_digit(c)) return -1;
    value = 10 * value + (c - '0');
  }
  return value;
}

std::string lowered(std::string_view text) {
  if (!is_ascii(text)) return lower_case(text);
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> word_views(std::string_view text) {
  static const Regex word(R"(\S+)");
  if (!is_ascii(text)) return word.find_all(text);
  std::vector<std::string_view> words;
  words.reserve(text.size() / 4 + 1);
  for (size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && !is_space(text[end])) ++end;
    if (end > start) words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::string single_spaced(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const std::string_view word : word_views(text)) {
    if (!result.empty()) result += ' ';
    result += word;
  }
  return result;
}

void substitute(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

void rewrite(std::string& text, std::span<const Rewrite> rules) {
  for (const Rewrite& rule : rules) {
    if (contains(text, rule.needs)) text = rule.pattern.replace_all(text, rule.replacement);
  }
}

}  // namespace throng::multiwoz
