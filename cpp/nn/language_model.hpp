// A GPT-2 with its tokenizer, in host memory, and the changes to a vocabulary that must reach both.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/gpt2_weights.hpp"
#include "text/bpe.hpp"

namespace throng {

struct LanguageModel {
  Gpt2Weights weights;
  BpeTokenizer tokenizer;

  /// A Hugging Face folder, or the name of a fetched model.
  static LanguageModel load(const std::string& model);
  /// Random weights of these sizes. The vocabulary is learnt from `texts`, and may fall short of its size.
  static LanguageModel from_scratch(Gpt2Config config, std::span<const std::string> texts,
                                    std::span<const AddedToken> added, uint64_t seed);
  void save(const Path& folder) const;

  /// New tokens get new rows in the embedding.
  void add_tokens(std::span<const AddedToken> tokens, uint64_t seed);
  /// Cuts the vocabulary down to what `sequences` need, and renumbers their tokens. The result is an ordinary
  /// GPT-2 that can still read any text.
  void compact(std::vector<std::vector<int32_t>>& sequences);
  /// Adds tokens and, if `drop_unused`, drops those that `words` do not need. An added token starts as the
  /// mean of the words in its name: rows that all start near the vocabulary's mean take long to tell apart.
  void adapt(std::span<const AddedToken> added, bool drop_unused, std::span<const std::string> words);
};

}  // namespace throng
