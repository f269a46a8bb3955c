#include "nn/language_model.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "data/hub.hpp"
#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng {

LanguageModel LanguageModel::load(const std::string& model) {
  const Path folder = resolve_model(model);
  LanguageModel loaded{Gpt2Weights::load(folder), BpeTokenizer::load(folder)};
  require(loaded.tokenizer.size() <= loaded.weights.config.vocabulary,
          "{}: the tokenizer has {} tokens, and the model only {}", folder.string(), loaded.tokenizer.size(),
          loaded.weights.config.vocabulary);
  return loaded;
}

LanguageModel LanguageModel::from_scratch(Gpt2Config config, std::span<const std::string> texts,
                                          std::span<const AddedToken> added, uint64_t seed) {
  BpeTokenizer tokenizer = BpeTokenizer::learn(texts, config.vocabulary, added);
  config.vocabulary = tokenizer.size();
  config.end_token = tokenizer.id(BpeTokenizer::kEndOfText);
  return {Gpt2Weights::random(config, seed), std::move(tokenizer)};
}

void LanguageModel::save(const Path& folder) const {
  tokenizer.save(folder);
  weights.save(folder);
}

void LanguageModel::add_tokens(std::span<const AddedToken> tokens, uint64_t seed) {
  for (const AddedToken& token : tokens) tokenizer.add_token(token);
  if (tokenizer.size() > weights.config.vocabulary) weights.resize_vocabulary(tokenizer.size(), seed);
}

void LanguageModel::compact(std::vector<std::vector<int32_t>>& sequences) {
  Gpt2Config& config = weights.config;
  std::set<int32_t> used;
  for (const auto& sequence : sequences) used.insert(sequence.begin(), sequence.end());
  if (config.end_token >= 0) used.insert(config.end_token);
  const std::vector<int32_t> kept = tokenizer.prune(std::vector(used.begin(), used.end()));
  const auto renumber = [&](int32_t& token) {
    token = static_cast<int32_t>(std::ranges::lower_bound(kept, token) - kept.begin());
  };
  for (auto& sequence : sequences) std::ranges::for_each(sequence, renumber);
  if (config.end_token >= 0) renumber(config.end_token);

  const int64_t width = config.width;
  for (const std::string& name : std::set<std::string>{"transformer.wte.weight", config.output_name()}) {
    const std::vector<float> all = weights.file.floats(name, {config.vocabulary, width});
    std::vector<float> rows;
    for (const int32_t token : kept)
      rows.insert(rows.end(), all.begin() + token * width, all.begin() + (token + 1) * width);
    weights.file.put_floats(name, {std::ssize(kept), width}, rows);
  }
  config.vocabulary = static_cast<int>(kept.size());
}

void LanguageModel::adapt(std::span<const AddedToken> added, bool drop_unused,
                          std::span<const std::string> words) {
  static const Regex punctuation(R"([\[\]_<>])");
  std::vector<std::vector<int32_t>> spellings;
  for (const AddedToken& token : added)
    spellings.push_back(
        tokenizer.encode(" " + join(split_at_spaces(punctuation.replace_all(token.text, " ")))));
  if (drop_unused) {
    for (const std::string& word : words) spellings.push_back(tokenizer.encode(word));
    compact(spellings);
  }
  add_tokens(added, 0);
  // Some models pad their embedding with rows that stand for no token.
  if (weights.config.vocabulary > tokenizer.size()) weights.resize_vocabulary(tokenizer.size(), 0);
  const Gpt2Config& config = weights.config;
  const int64_t width = config.width;
  for (const std::string& name : std::set<std::string>{"transformer.wte.weight", config.output_name()}) {
    std::vector<float> rows = weights.file.floats(name, {config.vocabulary, width});
    for (size_t i = 0; i < added.size(); ++i) {
      const int32_t id = tokenizer.id(added[i].text);
      for (int64_t col = 0; col < width; ++col) {
        float sum = 0;
        for (const int32_t piece : spellings[i]) sum += rows[piece * width + col];
        rows[id * width + col] = sum / static_cast<float>(spellings[i].size());
      }
    }
    weights.file.put_floats(name, {config.vocabulary, width}, rows);
  }
}

}  // namespace throng
