#include "ubar/corpus.hpp"

#include <set>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace throng::ubar {
namespace {

using multiwoz::PreparedDialogue;
using multiwoz::PreparedTurn;

/// A text for each turn, with all its words as they stand inside spans.
Words texts_of(const Dialogues& dialogues) {
  Words texts;
  for (const PreparedDialogue* dialogue : dialogues) {
    for (const PreparedTurn& turn : dialogue->turns)
      texts.push_back(" " +
                      multiwoz::single_spaced(join({turn.user, turn.belief, turn.acts, turn.response})));
  }
  return texts;
}

Words distinct_words(const Words& texts) {
  std::set<std::string_view> found;
  for (const std::string& text : texts) {
    for (const std::string_view word : multiwoz::word_views(text)) found.insert(word);
  }
  Words words;
  for (const std::string_view word : found) words.push_back(std::string(" ").append(word));
  return words;
}

}  // namespace

Dialogues sample_of(const Dialogues& dialogues, int most) {
  require(most >= 0, "a sample cannot have {} dialogues", most);
  if (most == 0 || most >= std::ssize(dialogues)) return dialogues;
  Dialogues sample(most);
  for (int i = 0; i < most; ++i)
    sample[i] = dialogues[permuted_index(RandomKey::from_seed(0), i, dialogues.size())];
  std::ranges::sort(sample, {}, &PreparedDialogue::id);
  return sample;
}

Dialogues dialogues_of(const multiwoz::PreparedCorpus& corpus, multiwoz::Split split, int most) {
  Dialogues all;
  for (const PreparedDialogue& dialogue : corpus.dialogues) {
    if (dialogue.split == split) all.push_back(&dialogue);
  }
  return sample_of(all, most);
}

Dialogues trainable(const Dialogues& dialogues) {
  Dialogues kept = dialogues;
  std::erase_if(kept, [](const PreparedDialogue* dialogue) {
    return dialogue->turns.size() <= 1 || dialogue->turns.size() >= 17;
  });
  return kept;
}

std::vector<Dialogues> folds_of(const Dialogues& dialogues, int count, RandomKey key) {
  require(count > 0 && count <= std::ssize(dialogues), "{} dialogues cannot make {} folds", dialogues.size(),
          count);
  std::vector<Dialogues> folds(count);
  for (size_t i = 0; i < dialogues.size(); ++i)
    folds[permuted_index(key, i, dialogues.size()) % count].push_back(dialogues[i]);
  return folds;
}

std::vector<Conversation> encode(const Format& format, const Dialogues& dialogues) {
  std::vector<Conversation> conversations(dialogues.size());
  parallel_for(dialogues.size(), [&](size_t i) {
    Tokens& tokens = conversations[i].tokens;
    for (const PreparedTurn& turn : dialogues[i]->turns) {
      format.append(Span::kUser, turn.user, tokens);
      format.append(Span::kBelief, turn.belief, tokens);
      format.append(Span::kMatches, turn.matches, tokens);
      const auto first = static_cast<int32_t>(tokens.size() + 1);
      format.append(Span::kActs, turn.acts, tokens);
      format.append(Span::kResponse, turn.response, tokens);
      conversations[i].replies.push_back({first, static_cast<int32_t>(tokens.size())});
    }
  });
  return conversations;
}

LanguageModel base_model(const BaseModel& source, const Dialogues& training, uint64_t seed) {
  if (source.scratch)
    return LanguageModel::from_scratch(*source.scratch, texts_of(training), added_tokens(), seed);
  LanguageModel model = LanguageModel::load(source.name);
  model.adapt(added_tokens(), source.compact_vocabulary,
              source.compact_vocabulary ? distinct_words(texts_of(training)) : Words());
  return model;
}

void check_preferences(const Format& format, std::span<const rlhf::Preference> preferences) {
  const BpeTokenizer& tokenizer = format.tokenizer();
  const std::string& opening = tokenizer.bytes(format.opens(Span::kActs));
  std::vector<uint8_t> ill_formed(preferences.size());
  parallel_for(preferences.size(), [&](size_t i) {
    const rlhf::Preference& preference = preferences[i];
    require(preference.prompt.ends_with(opening), "{}: the prompt must end with {}, with nothing after it",
            preference.origin, opening);
    require(!multiwoz::trimmed(preference.chosen).empty() && !multiwoz::trimmed(preference.rejected).empty(),
            "{}: a reply is blank", preference.origin);
    ill_formed[i] = format.split(tokenizer.encode(preference.chosen)).well_formed ? 0 : 1;
  });
  const int64_t count = std::ranges::count(ill_formed, 1);
  if (10 * count <= std::ssize(preferences)) return;
  fail(
      "{}: the chosen reply must have the form \"ACTS <eos_a> <sos_r> RESPONSE <eos_r>\", with nothing after "
      "it; {} of {} do not",
      preferences[std::ranges::find(ill_formed, 1) - ill_formed.begin()].origin, count, preferences.size());
}

}  // namespace throng::ubar
