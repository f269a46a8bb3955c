#include "multidomain/phrasebook.hpp"

#include <map>

#include "data/archive.hpp"
#include "multidomain/names.hpp"
#include "multiwoz/json_reader.hpp"
#include "multiwoz/strings.hpp"

namespace throng::multidomain {
namespace {

/// In a sentence, this stands for the value.
constexpr char kMark = '#';

using Templates = std::map<std::pair<uint8_t, Slot>, Words>;

bool ends_sentence(std::string_view text) {
  return text.ends_with('.') || text.ends_with('?') || text.ends_with('!');
}

/// Any placeholder stands for the tuple's value, so the few that are misspelt work too.
Templates read_templates(const Path& path) {
  static const Regex placeholder("#[^# ]+#");
  const std::string origin = path.string();
  const multiwoz::JsonDocument document(read_unpacked_text(path), origin);
  Templates templates;
  for (const auto [name, slots] : multiwoz::as_object(document.root(), origin)) {
    const auto act = find_act(name);
    for (const auto [key, sentences] : multiwoz::as_object(slots, origin)) {
      const auto slot = act ? find_slot(act->domain(), key) : std::nullopt;
      if (!slot) continue;
      for (const multiwoz::Element element : multiwoz::as_array(sentences, origin)) {
        std::string text =
            multiwoz::single_spaced(placeholder.replace_all(multiwoz::as_text(element, origin), "#"));
        if (!ends_sentence(text)) text += " .";
        templates[{act->act, *slot}].push_back(text);
      }
    }
  }
  return templates;
}

Words special_sentences(Speaker speaker, Tuple tuple) {
  const std::string slot = slot_words(tuple.slot);
  if (tuple.slot == kChoice)
    return {"any of them will do .", "please pick one for me .", "which do you suggest ?"};
  if (tuple.slot == kPrice)
    return {"i would like it # .", "it should be # .", "something # , please .", "keep it # ."};
  if (tuple.slot != kInternet && tuple.slot != kParking) return {};
  if (speaker == Speaker::kSystem) return {"it has no " + slot + " ."};
  return {"i do n't need " + slot + " .", "i can do without " + slot + " ."};
}

Words sentences_for(const Templates& templates, Speaker speaker, Tuple tuple, Manner manner) {
  const std::string subject =
      fmt::format("the {} of the {}", slot_words(tuple.slot), domain_name(tuple.domain()));
  if (manner == Manner::kSpecial) return special_sentences(speaker, tuple);
  if (manner == Manner::kIndifferent) return {"i do n't mind about " + subject + " ."};
  if (tuple.intent() == Intent::kSelect)
    return tuple.slot == kNoSlot ? Words{} : Words{"would you prefer # ?"};
  if (const auto found = templates.find({tuple.act, tuple.slot}); found != templates.end())
    return found->second;
  if (tuple.slot == kNoSlot) return {};
  if (tuple.intent() == Intent::kRequest) return {"what is " + subject + " ?"};
  if (tuple.slot == kNotBook) return {"there is no need to book it .", "i am not ready to book yet ."};
  return {subject + " is # ."};
}

}  // namespace

Phrasebook::Phrasebook(const World& world, const Path& data_folder, const Tokenizer& tokenize)
    : choices_(Wording::kKeys) {
  for (int value = 0; value < kValues; ++value) {
    std::string text = world.text(value);
    std::erase(text, kMark);
    add_sentence(text, tokenize);
  }
  add_sentence("or", tokenize);
  for (const Speaker speaker : {Speaker::kUser, Speaker::kSystem}) {
    const Templates templates =
        read_templates(convlab_file(data_folder, fmt::format("manual_{}_template_nlg.json",
                                                             speaker == Speaker::kUser ? "user" : "system")));
    for (int index = 0; index < kDomains * kIntents * kSlots; ++index) {
      const Tuple tuple =
          Tuple::of(static_cast<Domain>(index / kSlots / kIntents),
                    static_cast<Intent>(index / kSlots % kIntents), static_cast<Slot>(index % kSlots));
      const Schema& schema = world.tables().schemas[tuple.domain()];
      if (!has_bit(schema.audible | schema.sayable | slot_set(kName, kReference), tuple.slot)) continue;
      for (const Manner manner : {Manner::kPlain, Manner::kIndifferent, Manner::kSpecial}) {
        const Words sentences = sentences_for(templates, speaker, tuple, manner);
        choices_[Wording::key(speaker, tuple, manner)] = {static_cast<int32_t>(sentences_.size()),
                                                          static_cast<int32_t>(sentences.size())};
        for (const std::string& sentence : sentences) add_sentence(sentence, tokenize);
      }
    }
  }
}

void Phrasebook::add_sentence(std::string_view text, const Tokenizer& tokenize) {
  const auto first = static_cast<int32_t>(tokens_.size());
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(kMark, start), text.size());
    const std::string part = multiwoz::lowered(multiwoz::single_spaced(text.substr(start, end - start)));
    if (!part.empty()) std::ranges::copy(tokenize(part), std::back_inserter(tokens_));
    if (end < text.size()) tokens_.push_back(Wording::kValueToken);
    start = end + 1;
  }
  sentences_.push_back({first, static_cast<int32_t>(tokens_.size()) - first});
}

std::vector<int32_t> Phrasebook::word(Speaker speaker, std::span<const Tuple> utterance,
                                      RandomKey key) const {
  const Wording tables = wording();
  const auto write = [&](int32_t* out, int capacity) {
    return Writer(tables, speaker, key, out, capacity)
        .write(utterance.data(), static_cast<int>(utterance.size()));
  };
  std::vector<int32_t> tokens(write(nullptr, 0));
  write(tokens.data(), static_cast<int>(tokens.size()));
  return tokens;
}

Phrasebook::Tokenizer word_tokenizer(Vocabulary& words) {
  return [&words](const std::string& text) {
    std::vector<int32_t> tokens;
    for (const std::string_view word : multiwoz::word_views(text))
      tokens.push_back(words.add(std::string(word)));
    return tokens;
  };
}

std::string sentences_of(const Vocabulary& words, std::span<const int32_t> tokens) {
  std::string text;
  for (const int32_t token : tokens) {
    std::string word = words[token];
    const bool opens = text.empty() || ends_sentence(text);
    if ((opens || word == "i") && multiwoz::is_lower(word[0]))
      word[0] = static_cast<char>(word[0] - 'a' + 'A');
    text += (text.empty() ? "" : " ") + word;
  }
  return text;
}

}  // namespace throng::multidomain
