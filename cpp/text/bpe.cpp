#include "text/bpe.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <queue>

#include "core/error.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

// Unicode's White_Space. PCRE2's \s also takes U+180E, which GPT-2's tokenizer does not.
constexpr std::string_view kSpace = R"(\t-\r\x{85}\p{Z})";

/// The run of white space at one end of `text`, which may be empty.
size_t space_at(std::string_view text, bool end) {
  // Most runs end at a visible ASCII character after one space at most, and need no search.
  const auto inward = [&](size_t steps) { return text[end ? text.size() - 1 - steps : steps]; };
  const size_t spaces = !text.empty() && inward(0) == ' ' ? 1 : 0;
  if (spaces == text.size() || (inward(spaces) > ' ' && inward(spaces) <= '~')) return spaces;
  static const Regex runs(fmt::format("[{}]+", kSpace));
  const std::vector<std::string_view> found = runs.find_all(text);
  if (found.empty()) return 0;
  if (end) return found.back().end() == text.end() ? found.back().size() : 0;
  return found.front().begin() == text.begin() ? found.front().size() : 0;
}

}  // namespace

BpeTokenizer::BpeTokenizer(std::vector<std::string> vocabulary,
                           std::vector<std::pair<int32_t, int32_t>> merges)
    : tokens_(std::move(vocabulary)), merge_list_(std::move(merges)), base_size_(size()) {
  for (int32_t token = 0; token < size(); ++token) ids_.emplace(tokens_[token], token);
  for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    const auto found = ids_.find(std::string(1, static_cast<char>(byte)));
    byte_ids_[byte] = found == ids_.end() ? -1 : found->second;
  }
  int32_t rank = 0;
  for (const auto& [left, right] : merge_list_)
    merges_[pair_key(left, right)] = {rank++, id(bytes(left) + bytes(right))};
}

int32_t BpeTokenizer::add_token(const AddedToken& token) {
  require(!token.text.empty() && valid_utf8_length(token.text) == token.text.size(),
          "an added token must be UTF-8 text, and not empty");
  for (Added& known : added_[static_cast<unsigned char>(token.text.front())]) {
    if (known.token.text != token.text) continue;
    known.token = token;
    return known.id;
  }
  // The files spell other bytes with stand-ins, so only visible ASCII can equal a token of the vocabulary.
  const bool plain = std::ranges::all_of(token.text, [](char byte) { return byte > ' ' && byte <= '~'; });
  if (!plain || !ids_.contains(token.text)) {
    ids_[token.text] = size();
    tokens_.push_back(token.text);
  }
  index_added({token, ids_[token.text]});
  return ids_[token.text];
}

void BpeTokenizer::index_added(const Added& added) {
  std::vector<Added>& group = added_[static_cast<unsigned char>(added.token.text[0])];
  const auto shorter = std::ranges::find_if(
      group, [&](const Added& other) { return other.token.text.size() < added.token.text.size(); });
  group.insert(shorter, added);
}

std::vector<std::string_view> BpeTokenizer::words(std::string_view text) {
  static const Regex pattern(fmt::format(
      R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+| ?[^{0}\p{{L}}\p{{N}}]+|[{0}]+(?![^{0}])|[{0}]+)",
      kSpace));
  return pattern.find_all(text);
}

std::vector<BpeTokenizer::Stretch> BpeTokenizer::cut_at_added_tokens(std::string_view text) const {
  std::vector<Stretch> stretches;
  bool strip_start = false;
  const auto take = [&](std::string_view before, const Added* added) {
    if (strip_start) before.remove_prefix(space_at(before, false));
    if (added != nullptr && added->token.strip_left) before.remove_suffix(space_at(before, true));
    strip_start = added != nullptr && added->token.strip_right;
    stretches.push_back({before, added == nullptr ? -1 : added->id});
  };
  for (size_t at = 0; at < text.size();) {
    const std::vector<Added>& group = added_[static_cast<unsigned char>(text[at])];
    const auto found = std::ranges::find_if(
        group, [&](const Added& added) { return text.substr(at).starts_with(added.token.text); });
    if (found == group.end()) {
      ++at;
      continue;
    }
    take(text.substr(0, at), &*found);
    text.remove_prefix(at + found->token.text.size());
    at = 0;
  }
  take(text, nullptr);
  return stretches;
}

// A linked list of symbols and a heap of candidate merges, so that a very long word costs n log n.
void BpeTokenizer::encode_word(std::string_view word, std::vector<int32_t>& ids) const {
  struct Symbol {
    int32_t id;
    int previous;
    int next;
  };
  const int length = static_cast<int>(word.size());
  std::vector<Symbol> symbols;
  symbols.reserve(length);
  for (int i = 0; i < length; ++i) {
    const auto byte = static_cast<unsigned char>(word[i]);
    require(byte_ids_[byte] >= 0, "the vocabulary has no token for the byte 0x{:02x}", byte);
    symbols.push_back({byte_ids_[byte], i - 1, i + 1});
  }
  const auto merge_at = [&](int left) -> const Merge* {
    if (left < 0 || symbols[left].id < 0 || symbols[left].next == length) return nullptr;
    const auto found = merges_.find(pair_key(symbols[left].id, symbols[symbols[left].next].id));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using Candidate = std::pair<int32_t, int>;  // Rank and place.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto consider = [&](int left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };
  for (int i = 0; i < length; ++i) consider(i);
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    Symbol& right = symbols[symbols[left].next];
    symbols[left].id = merge->merged;
    symbols[left].next = right.next;
    right.id = -1;
    if (right.next < length) symbols[right.next].previous = left;
    consider(symbols[left].previous);
    consider(left);
  }
  for (int i = 0; i < length; i = symbols[i].next) ids.push_back(symbols[i].id);
}

std::vector<int32_t> BpeTokenizer::encode(std::string_view text) const {
  std::vector<int32_t> ids;
  std::string spaced;
  for (auto [stretch, added] : cut_at_added_tokens(text)) {
    if (prefix_space_ && !stretch.empty() && stretch.front() != ' ') {
      spaced.assign(" ").append(stretch);
      stretch = spaced;
    }
    for (const std::string_view word : words(stretch)) encode_word(word, ids);
    if (added >= 0) ids.push_back(added);
  }
  return ids;
}

std::string BpeTokenizer::decode(std::span<const int32_t> ids) const {
  std::string text;
  for (const int32_t token : ids) text += bytes(token);
  if (valid_utf8_length(text) == text.size()) return text;
  using nlohmann::json;  // Its writer replaces ill-formed bytes in the way that Unicode recommends.
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

bool BpeTokenizer::is_added(int32_t id) const {
  return std::ranges::count(added_[static_cast<unsigned char>(bytes(id)[0])], id, &Added::id) > 0;
}

const std::string& BpeTokenizer::bytes(int32_t id) const {
  require(id >= 0 && id < size(), "the token {} lies outside the tokenizer's vocabulary of {}", id, size());
  return tokens_[id];
}

int32_t BpeTokenizer::id(const std::string& bytes) const {
  const auto found = ids_.find(bytes);
  require(found != ids_.end(), "the vocabulary has no token \"{}\"", bytes);
  return found->second;
}

}  // namespace throng
