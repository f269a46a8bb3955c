#include "text/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <unordered_map>

#include "core/error.hpp"
#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

/// Hashes of the text, and of the text less each letter but the first of its long words. Two texts that are
/// one slip apart share one. Short words and numbers are left whole: "Room 12" is no misspelling of "Room
/// 13".
std::vector<size_t> slip_hashes(const std::string& text) {
  constexpr size_t kLongestCompared = 200;
  static const Regex ampersand("&");
  static const Regex article(R"(\bthe\b)");
  static const Regex long_word(R"(\b[a-z]{5,}\b)");
  const std::string plain = article.replace_all(plain_spelling(ampersand.replace_all(text, " and ")), "");
  const auto hash_of = [](std::string spelling) {
    std::erase(spelling, ' ');
    return std::hash<std::string>{}(spelling);
  };
  if (plain.find_first_not_of(' ') == std::string::npos) return {};
  // Punctuation is what tells 1.5 from 15.
  if (plain.find_first_not_of("0123456789 ") == std::string::npos) return {};
  std::vector<size_t> hashes = {hash_of(plain)};
  if (plain.size() > kLongestCompared) return hashes;
  for (const std::string_view word : long_word.find_all(plain)) {
    for (size_t i = 1; i < word.size(); ++i)
      hashes.push_back(hash_of(std::string(plain).erase(word.data() - plain.data() + i, 1)));
  }
  return hashes;
}

}  // namespace

std::string plain_spelling(std::string_view text) {
  static const Regex accent(R"([\x{300}-\x{36f}])");
  static const Regex word(R"([\p{L}\p{N}\p{M}]+)");
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> apart(
      utf8proc_NFD(reinterpret_cast<const utf8proc_uint8_t*>(lower_case(text).c_str())), std::free);
  require(apart != nullptr, "cannot read text");
  const std::string letters = accent.replace_all(reinterpret_cast<const char*>(apart.get()), "");
  const auto words = word.find_all(letters);
  return join({words.begin(), words.end()});
}

std::string bare_spelling(std::string_view text) {
  std::string spelling = plain_spelling(text);
  std::erase(spelling, ' ');
  return spelling;
}

std::vector<std::pair<size_t, size_t>> near_duplicates(const std::vector<std::string>& texts) {
  std::unordered_map<size_t, size_t> first_with;
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t later = 0; later < texts.size(); ++later) {
    size_t earlier = later;
    for (const size_t hash : slip_hashes(texts[later]))
      earlier = std::min(earlier, first_with.try_emplace(hash, later).first->second);
    if (earlier < later) pairs.emplace_back(earlier, later);
  }
  return pairs;
}

}  // namespace throng
