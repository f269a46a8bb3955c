// From a corpus's texts to a Sequicity network's words.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "text/vocabulary.hpp"
#include "users/corpus.hpp"
#include "users/sequicity/script.hpp"

namespace throng::sequicity {

class Lexis {
 public:
  /// Has the fixed words, the task's slots, and then the commonest words that this head meets in `dialogues`,
  /// up to `most_words` in all.
  Lexis(const Schema& schema, std::span<const CorpusDialogue> dialogues, Head head, int most_words);

  [[nodiscard]] const Vocabulary& words() const { return words_; }
  [[nodiscard]] const SlotWords& slots() const { return slots_; }

  /// As much of its end as fits in an input.
  [[nodiscard]] LongList system_sentence(const std::string& text) const;
  /// One for each turn.
  [[nodiscard]] std::vector<Example> examples(std::span<const CorpusDialogue> dialogues) const;
  /// With the placeholders of the task, and without marks such as the sentence's end.
  [[nodiscard]] std::string text(const LongList& sentence) const;

 private:
  [[nodiscard]] std::vector<int16_t> encode(const std::string& text) const;
  [[nodiscard]] LongList span_words(const Span& span) const;

  Head head_;
  Vocabulary words_;
  SlotWords slots_;
};

}  // namespace throng::sequicity
