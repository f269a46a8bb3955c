#pragma once

#include <vector>

#include "core/random.hpp"
#include "nn/classifier.hpp"

namespace throng::testing {

/// Sentences of 0 to `longest` tokens. The first has the greatest length and the second is empty.
inline std::vector<LabelledSentence> random_sentences(int count, int longest, int vocabulary) {
  std::vector<LabelledSentence> sentences(count);
  for (int i = 0; i < count; ++i) {
    const RandomKey key = RandomKey::from_seed(7).at(i);
    const int length = i < 2 ? (1 - i) * longest : key.below(longest + 1);
    for (int position = 0; position < length; ++position) {
      sentences[i].tokens.push_back(key.at(position).below(vocabulary));
    }
  }
  return sentences;
}

}  // namespace throng::testing
