// Learning a vocabulary: the commonest pair of neighbours is merged, over and over. Counts are kept up to
// date through the words that hold the merged pair, so a merge does not cost a pass over the corpus.

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "text/bpe.hpp"

namespace throng {
namespace {

using Pair = std::pair<int32_t, int32_t>;

class PairCounts {
 public:
  void add_word(std::string_view text, int64_t count) {
    Word word{{}, count};
    for (const char byte : text) word.symbols.push_back(static_cast<unsigned char>(byte));
    words_.push_back(word);
    tally(words_.size() - 1, 1);
  }

  /// The commonest pair and its count; of equals, the one with the lowest ids.
  [[nodiscard]] std::pair<Pair, int64_t> commonest() const {
    if (ranking_.empty()) return {};
    return {ranking_.begin()->second, -ranking_.begin()->first};
  }

  void merge(Pair pair, int32_t merged) {
    for (const size_t index : std::exchange(holders_[pair], {})) {
      tally(index, -1);
      std::vector<int32_t>& symbols = words_[index].symbols;
      size_t kept = 0;
      for (size_t i = 0; i < symbols.size(); ++i) {
        const bool found = i + 1 < symbols.size() && Pair(symbols[i], symbols[i + 1]) == pair;
        symbols[kept++] = found ? merged : symbols[i];
        if (found) ++i;
      }
      symbols.resize(kept);
      tally(index, 1);
    }
  }

 private:
  struct Word {
    std::vector<int32_t> symbols;
    int64_t count;
  };

  void tally(size_t index, int sign) {
    const Word& word = words_[index];
    for (size_t i = 0; i + 1 < word.symbols.size(); ++i) {
      const Pair pair(word.symbols[i], word.symbols[i + 1]);
      int64_t& count = counts_[pair];
      ranking_.erase({-count, pair});
      count += sign * word.count;
      if (count > 0) ranking_.emplace(-count, pair);
      if (sign > 0) holders_[pair].insert(index);
    }
  }

  std::vector<Word> words_;
  std::map<Pair, int64_t> counts_;
  std::map<Pair, std::set<size_t>> holders_;
  std::set<std::pair<int64_t, Pair>> ranking_;
};

}  // namespace

BpeTokenizer BpeTokenizer::learn(std::span<const std::string> texts, int size,
                                 std::span<const AddedToken> added) {
  std::vector<std::string> vocabulary(256);
  for (size_t byte = 0; byte < vocabulary.size(); ++byte) vocabulary[byte].push_back(static_cast<char>(byte));
  std::vector<Pair> merges;
  const auto assemble = [&] {
    BpeTokenizer tokenizer(vocabulary, merges);
    tokenizer.add_token({.text = kEndOfText, .special = true});
    for (const AddedToken& token : added) tokenizer.add_token(token);
    return tokenizer;
  };
  const BpeTokenizer unmerged = assemble();
  require(size >= unmerged.size(), "a vocabulary of {} is too small: the bytes and added tokens take {}",
          size, unmerged.size());

  std::unordered_map<std::string_view, int64_t> word_counts;
  for (const std::string& text : texts) {
    for (const Stretch& stretch : unmerged.cut_at_added_tokens(text)) {
      for (const std::string_view word : words(stretch.text)) ++word_counts[word];
    }
  }
  PairCounts counts;
  for (const auto& [word, count] : word_counts) counts.add_word(word, count);

  std::unordered_map<std::string, int32_t> ids;
  while (unmerged.size() + static_cast<int>(ids.size()) < size) {
    const auto [pair, count] = counts.commonest();
    if (count < 2) break;
    const auto [entry, is_new] = ids.try_emplace(vocabulary[pair.first] + vocabulary[pair.second],
                                                 static_cast<int32_t>(vocabulary.size()));
    if (is_new) vocabulary.push_back(entry->first);
    merges.push_back(pair);
    counts.merge(pair, entry->second);
  }
  return assemble();
}

}  // namespace throng
