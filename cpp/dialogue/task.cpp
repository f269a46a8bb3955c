#include "dialogue/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "dialogue/manner.hpp"
#include "dialogue/wording.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

SlotSet request_cues_in(const Schema& schema, const std::string& text) {
  const std::string lower = lower_case(text);
  SlotSet cued = 0;
  for (const Slot& slot : schema.slots()) {
    if (slot.role != Role::kRequest) continue;
    for (const std::string& cue : slot.cues)
      cued |= lower.find(lower_case(cue)) != std::string::npos ? bit(slot.index) : 0;
  }
  return cued;
}

/// The fields of each element in turn; unlike its bytes, these hold no padding.
std::string fields_of(const TaskTables& tables) {
  std::vector<int64_t> fields = {tables.search_slots, tables.request_slots, tables.booking_slots,
                                 tables.max_turns};
  const auto add = [&](auto... values) { (fields.push_back(static_cast<int64_t>(values)), ...); };
  add(tables.booking_rate * 0x1p24F, tables.time_slot);
  for (const int32_t mark : tables.marks) add(mark);
  for (const Goal& goal : tables.goals) {
    add(goal.first_slots, goal.second_slots, goal.requests);
    for (int slot = 0; slot < kValueSlots; ++slot) add(goal.first[slot], goal.second[slot]);
  }
  for (const Token& token : tables.tokens)
    add(token.classifier_word, token.state_word, token.trie_node, token.value);
  for (const Phrase& phrase : tables.values)
    add(phrase.pieces.first, phrase.pieces.count, phrase.request_cues);
  for (const Phrase& phrase : tables.sentences)
    add(phrase.pieces.first, phrase.pieces.count, phrase.request_cues);
  for (const TrieNode& node : tables.trie)
    add(node.token, node.children.first, node.mark, node.not_after, node.slot, node.value);
  for (const CountCue& cue : tables.count_cues) add(cue.before.count, cue.after.count, cue.slot, cue.accepts);
  for (const Range& range : tables.choices) add(range.first, range.count);
  for (const Candidate& candidate : tables.candidates)
    add(candidate.sentence, candidate.cumulative * 0x1p24F);
  for (const ValueId cell : tables.cells) add(cell);
  for (const int32_t piece : tables.pieces) add(piece);
  for (const int32_t menu : tables.menus) add(menu);
  return std::string(bytes_of(std::span<const int64_t>(fields)));
}

}  // namespace

int Task::user_index(const std::string& name) const {
  const auto found = std::find(users.begin(), users.end(), name);
  require(std::ranges::count(users_on_request, name) == 0,
          "the user \"{}\" needs a model, and was not asked for", name);
  require(found != users.end(), "the task has no user named \"{}\"; its users are {}{}{}", name,
          fmt::join(users, ", "), users_on_request.empty() ? "" : ", ", fmt::join(users_on_request, ", "));
  return static_cast<int>(found - users.begin());
}

void Task::require_users(const Words& names) const {
  for (const std::string& name : names) {
    if (std::ranges::count(users_on_request, name) == 0) static_cast<void>(user_index(name));
  }
}

std::string Task::system_text(const SystemTurn& turn) const {
  Fields fields;
  Words asked;
  for (const Slot* slot : schema.value_slots(turn.asked)) asked.push_back(slot->spoken);
  fields["slots"] = spoken_list(asked, ", ", " and ");
  for (size_t i = 0; i < schema.slots().size(); ++i) {
    fields[schema.slots()[i].name] = turn.row == kNoRow ? "" : database.rows[turn.row][i];
  }
  return fill_fields(system_wording[index_of(turn.act)], fields);
}

std::string Task::with_values(const std::string& text, SlotSet slots, const ValueId* chosen) const {
  static const Regex word_or_gap(R"(\w+|\W+)");
  const std::vector<const Slot*> filled = schema.value_slots(slots);
  std::string said;
  for (const std::string_view part : word_or_gap.find_all(text)) {
    const auto slot = std::ranges::find(filled, part, &Slot::placeholder);
    said += slot == filled.end() ? part : values[chosen[(*slot)->index]];
  }
  return lower_case(said);
}

SplitSentence Task::split_sentence(std::string text, SlotSet slots) const {
  const std::vector<const Slot*> filled = schema.value_slots(slots);
  for (const Slot* slot : filled) {
    // A goal's time is whole, and extraction would take an "am" or "pm" after it as a part of it.
    if (slot->kind == Kind::kTime && text.find(slot->placeholder) != std::string::npos) {
      text = Regex(fmt::format(R"(\b({}) [ap]m\b)", slot->placeholder)).replace_all(text, "$1");
    }
  }
  SplitSentence split{text, normalizer.tokens(text), {}, {}};
  Words fixed_words;
  for (const std::string& word : split.words) {
    const auto slot = std::ranges::find(filled, word, &Slot::placeholder);
    split.slots.push_back(slot == filled.end() ? kNone : (*slot)->index);
    if (slot == filled.end()) {
      fixed_words.push_back(word);
    } else {
      split.phrase.slots |= bit((*slot)->index);
    }
  }
  for (const Slot* slot : filled) {
    for (size_t at = 0; (at = text.find(slot->placeholder)) != std::string::npos;)
      text.erase(at, slot->placeholder.size());
  }
  split.phrase.request_cues = request_cues_in(schema, text);
  split.phrase.manner = manner_of(fixed_words);
  return split;
}

std::vector<int32_t> Task::classifier_input(const std::string& delexicalised) const {
  std::vector<int32_t> ids;
  for (const std::string& word : classifier_words(delexicalised))
    ids.push_back(std::max(classifier_vocabulary.find(word), 0));
  return ids;
}

std::string Task::fingerprint() const {
  std::string parts = fields_of(tables) + join(users);
  for (size_t user = 0; user < users.size(); ++user) {
    if (tables.wordings[user].model != kNone) parts += user_signatures[user];
  }
  return sha256(parts).substr(0, 16);
}

int32_t Task::add_token(const std::string& text) {
  const int id = tokens.add(text);
  if (id < std::ssize(tables.tokens)) return id;
  tables.tokens.push_back({.is_number = is_number(text), .is_time = is_time(text)});
  if (is_number(text) || is_time(text)) {
    const ValueId value = add_value(text);
    tables.tokens[id].value = value;
  }
  return id;
}

Range Task::add_tokens(const Words& words) {
  std::vector<int32_t> ids;
  for (const std::string& word : words) ids.push_back(add_token(word));
  const Range range{static_cast<int32_t>(tables.pieces.size()), static_cast<int32_t>(ids.size())};
  tables.pieces.insert(tables.pieces.end(), ids.begin(), ids.end());
  return range;
}

ValueId Task::add_value(const std::string& text) {
  Words words = normalizer.tokens(text);
  while (!words.empty() && words.back().find_first_not_of(".,!?") == std::string::npos) words.pop_back();
  const int id = value_keys.add(literal_values ? text : join(words));
  require(id <= std::numeric_limits<ValueId>::max(), "the task has more than {} distinct values",
          std::numeric_limits<ValueId>::max());
  if (id == std::ssize(tables.values)) {
    values.push_back(text);
    tables.values.emplace_back();
    const Range pieces = add_tokens(normalizer.tokens(text));
    tables.values[id] = {pieces, request_cues_in(schema, text)};
  }
  return static_cast<ValueId>(id);
}

int32_t Task::add_sentence(const std::string& text, UserAct act, SlotSet slots) {
  SplitSentence split = split_sentence(text, act == UserAct::kAskInfo ? 0 : slots);
  const Range pieces = split.phrase.pieces = add_tokens(split.words);
  for (int i = 0; i < pieces.count; ++i) {
    if (split.slots[i] != kNone) tables.pieces[pieces.first + i] = -1 - split.slots[i];
  }
  tables.sentences.push_back(split.phrase);
  sentences.push_back({split.text, act});
  return static_cast<int32_t>(sentences.size()) - 1;
}

}  // namespace throng
