#include "dialogue/hearing.hpp"

#include <algorithm>

namespace throng {

Heard Listener::hear(const std::string& text) {
  SplitSentence split = task_.split_sentence(text, 0);
  const size_t length = split.words.size();
  split.words.resize(std::min<size_t>(length, kMaxTokens));
  Utterance utterance{};
  for (const std::string& word : split.words) utterance.tokens[utterance.length++] = task_.add_token(word);
  const TaskView view = host_view(task_.tables);
  Heard heard{{}, Extractor(view, utterance).run(), split.phrase.request_cues, length};
  const std::vector<const Slot*> slots = task_.schema.value_slots(heard.mentions.slots);
  for (const int32_t token : std::span(utterance.tokens, utterance.length)) {
    const auto slot = std::ranges::find(slots, task_.tokens[token], &Slot::mark);
    heard.words.push_back(slot == slots.end() ? task_.tokens[token] : (*slot)->placeholder);
  }
  return heard;
}

}  // namespace throng
