#include "users/sequicity/lexis.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "text/regex.hpp"

namespace throng::sequicity {
namespace {

/// Times, and endings such as "'m" and the corpus's "-ly", stay whole. No word has the brackets of a mark.
Words words_of(const std::string& text) {
  static const Regex word(R"(\d+:\d+|(?<=\s)-\w+|'?\w+|[^\w\s<>])");
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> found = word.find_all(lower);
  return {found.begin(), found.end()};
}

std::array<const Words*, 5> fields_of(const Span& span) {
  return {&span.informed, &span.booking, &span.offered, &span.recommended, &span.requested};
}

/// The first words that fit, and then `end`.
LongList ended(std::span<const int16_t> words, int16_t end) {
  LongList list;
  for (const int16_t word : words.first(std::min<size_t>(words.size(), kLongestSentence - 1)))
    list.push(word);
  list.push(end);
  return list;
}

/// The most frequent first, and the first seen of equals.
Words by_frequency(std::span<const CorpusDialogue> dialogues, Head head) {
  Vocabulary seen;
  std::vector<int> counts;
  const auto count = [&](const std::string& text) {
    for (const std::string& word : words_of(text)) {
      const int id = seen.add(word);
      counts.resize(seen.size());
      ++counts[id];
    }
  };
  for (const CorpusDialogue& dialogue : dialogues) {
    for (const CorpusTurn& turn : dialogue.turns) {
      count(turn.system);
      for (const Words* field : fields_of(turn.span)) count(join(*field));
      if (head == Head::kSentence) count(turn.sentence);
    }
  }
  Words words = seen.texts();
  std::ranges::stable_sort(words, std::greater{},
                           [&](const std::string& word) { return counts[seen.find(word)]; });
  return words;
}

}  // namespace

Lexis::Lexis(const Schema& schema, std::span<const CorpusDialogue> dialogues, Head head, int most_words)
    : head_(head) {
  constexpr std::array kMarks = {"<start>", "</span>",     "</user>",    "<unk>",      "</system>",
                                 "</goal>", "</informed>", "</booking>", "</offered>", "</recommended>"};
  static_assert(kMarks.size() == kFirstAct);
  for (const char* mark : kMarks) words_.add(mark);
  for (const char* act : kUserActNames) words_.add(fmt::format("<{}>", act));
  for (const Slot& slot : schema.slots()) {
    (slot.takes_value() ? slots_.values : slots_.requests)[slot.index] =
        static_cast<int16_t>(words_.add(slot.takes_value() ? slot.placeholder : slot.name));
  }
  require(words_.size() <= most_words, "a Sequicity user of this task needs at least {} words, not {}",
          words_.size(), most_words);
  for (const std::string& word : by_frequency(dialogues, head)) {
    if (words_.size() < most_words) words_.add(word);
  }
}

std::vector<int16_t> Lexis::encode(const std::string& text) const {
  std::vector<int16_t> ids;
  for (const std::string& word : words_of(text)) {
    const int id = words_.find(word);
    ids.push_back(id == Vocabulary::kAbsent ? kUnknown : static_cast<int16_t>(id));
  }
  return ids;
}

LongList Lexis::system_sentence(const std::string& text) const {
  const std::vector<int16_t> ids = encode(text);
  return ended(std::span(ids).last(std::min<size_t>(ids.size(), kLongestSentence - 1)), kInputEnd);
}

LongList Lexis::span_words(const Span& span) const {
  std::vector<int16_t> ids;
  int16_t end = kFirstFieldEnd;
  for (const Words* field : fields_of(span)) {
    std::ranges::copy(encode(join(*field)), std::back_inserter(ids));
    if (end < kFirstAct) ids.push_back(end++);
  }
  return ended(ids, kSpanEnd);
}

std::vector<Example> Lexis::examples(std::span<const CorpusDialogue> dialogues) const {
  std::vector<Example> examples;
  for (const CorpusDialogue& dialogue : dialogues) {
    Example example;
    example.goal = slots_.of(dialogue.goal);
    LongList own;
    for (const CorpusTurn& turn : dialogue.turns) {
      example.before = example.span;
      example.input = input_words(own, system_sentence(turn.system));
      example.span = span_words(turn.span);
      example.act = turn.acts.empty() ? -1 : index_of(turn.acts[0].act);
      if (head_ == Head::kSentence) {
        own = example.sentence = ended(encode(turn.sentence), kSentenceEnd);
      } else {
        own = turn.acts.empty() ? ended({&kUnknown, 1}, kSentenceEnd) : act_words(turn.acts[0].act);
      }
      examples.push_back(example);
    }
  }
  return examples;
}

std::string Lexis::text(const LongList& sentence) const {
  Words said;
  for (const int16_t word : sentence) {
    if (word == kUnknown || word >= kFirstPlainWord) said.push_back(words_[word]);
  }
  return join(said);
}

}  // namespace throng::sequicity
