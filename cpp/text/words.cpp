#include "text/words.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <sstream>

#include "core/error.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

Words matches(const Regex& pattern, std::string_view text) {
  const auto views = pattern.find_all(text);
  return {views.begin(), views.end()};
}

Words split_punctuation(std::string_view raw) {
  static const std::vector<std::pair<Regex, const char*>> rewrites = {
      {Regex("[‘’]"), "'"},
      {Regex(R"(\b(\d{1,2}(?::\d\d)?) ([ap]m)\b)"), "$1$2"},
      {Regex(R"((?<=\w)(n't|'(?:s|m|d|ll|re|ve))\b|(?<=\bcan)(not)\b)"), " $0"},
      {Regex(";"), " , "},
      {Regex("/"), " and "},
      {Regex(R"([-"“”()<>@])"), " "},
      {Regex(R"([$%&#\[\]{}]|(?<!\d)[?.,!:]|[?.,!:](?!\d))"), " $0 "},
      {Regex(R"((?<!\S)'+|'+(?!\S))"), " "},
  };
  std::string text = lower_case(raw);
  for (const auto& [pattern, replacement] : rewrites) text = pattern.replace_all(text, replacement);
  return split_at_spaces(text);
}

void replace_words(Words& words, const Words& from, const Words& to) {
  for (auto at = words.begin();
       (at = std::search(at, words.end(), from.begin(), from.end())) != words.end();) {
    at = words.insert(words.erase(at, at + std::ssize(from)), to.begin(), to.end()) + std::ssize(to);
  }
}

}  // namespace

std::string lower_case(std::string_view text) {
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                                           UTF8PROC_CASEFOLD);  // NOLINT(*EnumCastOutOfRange)
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                 &folded, kOptions);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  if (size < 0) fail("cannot read text: {}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(folded), static_cast<size_t>(size)};
}

Words split_at_spaces(std::string_view text) {
  static const Regex word(R"(\S+)");
  return matches(word, text);
}

std::string join(const Words& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

Words counted_words(std::string_view text) {
  static const Regex word(R"(\w{2,})");
  return matches(word, lower_case(text));
}

Words classifier_words(std::string_view text) {
  static const Regex word(R"(n't|'\w+|-?\w+?(?=n't)|-?\w+|[?!$])");
  static const Regex digit(R"(\d)");
  static const std::map<std::string, std::string> spelt_out = {
      {"'m", "am"}, {"'s", "is"}, {"'re", "are"}, {"'ll", "will"}};
  Words words;
  for (const std::string& found : matches(word, lower_case(text))) {
    const auto longer = spelt_out.find(found);
    if (!digit.contains_match(found)) words.push_back(longer == spelt_out.end() ? found : longer->second);
  }
  return words;
}

bool is_number(std::string_view token) {
  return !token.empty() && token.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_time(std::string_view token) {
  static const Regex time(R"(^(\d{1,2}:\d\d([ap]m)?|\d{4}|\d{1,2}[ap]m)$)");
  return time.contains_match(token);
}

Normalizer::Normalizer(const Path& replacements) {
  std::istringstream lines(read_text(replacements));
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (split_at_spaces(line).empty()) continue;
    const size_t tab = line.find('\t');
    Words from = split_at_spaces(lower_case(line.substr(0, tab)));
    require(tab != std::string::npos && !from.empty(),
            "{}, line {}: expected words, a tab, and their replacement", replacements.string(), number);
    replacements_.emplace_back(std::move(from), split_at_spaces(lower_case(line.substr(tab + 1))));
  }
}

Words Normalizer::tokens(std::string_view text) const {
  Words words = split_punctuation(text);
  for (const auto& [from, to] : replacements_) replace_words(words, from, to);
  const auto joins = [](const std::string& word) { return is_number(word) && !is_time(word); };
  Words joined;
  for (const std::string& word : words) {
    if (!joined.empty() && joins(word) && joins(joined.back())) {
      joined.back() += word;
    } else {
      joined.push_back(word);
    }
  }
  return joined;
}

}  // namespace throng
