// Speaks and extracts with the rules that dialogues use, so that what it reports is what would happen.
#include <algorithm>
#include <map>
#include <set>

#include "dialogue/check.hpp"
#include "dialogue/extraction.hpp"

namespace throng {
namespace {

class SpeechCheck {
 public:
  SpeechCheck(const Task& task, Loading& loading)
      : task_(task), view_(host_view(task.tables)), loading_(loading) {}

  void check_values(const Slot& slot) {
    std::map<ValueId, bool> audible;
    const auto check = [&](ValueId value, const auto& where) {
      const auto [entry, is_new] = audible.try_emplace(value, true);
      if (!is_new) return entry->second;
      const std::string fault = fault_alone(slot, value);
      if (!fault.empty())
        loading_.problems.warn("{}: \"{:.80}\" is never heard as \"{}\": {}", where(), task_.values[value],
                               slot.name, fault);
      return entry->second = fault.empty();
    };
    for (int row = 0; slot.in_database() && row < view_.row_count; ++row)
      check(view_.cells[row * kMaxSearchSlots + slot.index], [&] { return task_.database.where(row); });
    // With no rows, which is an error already, every value of a search slot would be unknown.
    if (slot.in_database() && view_.row_count == 0) return;
    std::set<ValueId> said;
    for (size_t i = 0; i < task_.tables.goals.size(); ++i) {
      const Goal& goal = task_.tables.goals[i];
      for (const ValueId value : {goal.first[slot.index], goal.second[slot.index]}) {
        if (value != kNoValue && check(value, [&] { return goal_place(i); })) said.insert(value);
      }
    }
    said_[slot.index].assign(said.begin(), said.end());
  }

  /// Each origin is told of each fault once, with the first sentence that shows it.
  void check_sentence(const Loading::Sentence& sentence) {
    constexpr size_t kMixedTries = 32;
    const SlotSet meant = sentence.turn.act == UserAct::kAskInfo ? 0 : sentence.turn.slots;
    check_text(sentence, meant);
    size_t tries = 1;
    const std::vector<const Slot*> slots = task_.schema.value_slots(meant);
    for (const Slot* slot : slots) {
      if (said_[slot->index].empty()) return;
      tries = std::max(tries, said_[slot->index].size());
    }
    for (size_t i = 0; i < (slots.size() > 1 ? std::min(tries, kMixedTries) : tries); ++i) {
      Wishes wishes{.slots = meant};
      for (const Slot* slot : slots)
        wishes.values[slot->index] = said_[slot->index][i % said_[slot->index].size()];
      check_hearing(sentence, wishes);
    }
  }

 private:
  [[nodiscard]] std::string goal_place(size_t goal) const {
    if (loading_.goals_origin.empty()) return (task_.paths.task / "task.toml").string();
    return fmt::format("{}, goal {}", loading_.goals_origin, loading_.goal_entries[goal]);
  }

  /// Why the value, said alone, is not extracted; empty if it is.
  [[nodiscard]] std::string fault_alone(const Slot& slot, ValueId value) const {
    const Range pieces = view_.values[value].pieces;
    if (pieces.count == 0 || pieces.count > kMaxTokens) return "it has no words, or too many";
    Utterance utterance{};
    utterance.length = pieces.count;
    std::copy_n(view_.pieces + pieces.first, pieces.count, utterance.tokens);
    if (slot.kind == Kind::kCount) {
      const Token& token = view_.tokens[utterance.tokens[0]];
      return token.is_number && token.value == value ? "" : "a count is a whole number in digits";
    }
    const Mentions heard = Extractor(view_, utterance).run();
    if (has_bit(heard.slots, slot.index)) {
      const ValueId taken = heard.values[slot.index];
      return taken == value ? "" : fmt::format("it is taken for \"{:.80}\"", task_.values[taken]);
    }
    if (slot.kind == Kind::kTime) return "a time is written as 18:30, 1830, 6pm or 6:30pm";
    if (std::ranges::count(slot.never, task_.values[value]) > 0) return "the slot's `never` lists it";
    if (heard.slots == 0) return "no row has it, and the slot's `values` do not list it";
    const Slot& other = *task_.schema.value_slots(heard.slots).front();
    if (other.kind == Kind::kTime) return fmt::format("it is taken for the time \"{}\"", other.name);
    return fmt::format("it is taken for \"{}\". Tell the two apart with {}", other.name,
                       truth_of(task_.values[value]) >= 0 && !is_number(task_.values[value])
                           ? "kind = \"yes_no\""
                           : "`said`");
  }

  void report(const Loading::Sentence& sentence, const std::string& text, const std::string& fault) {
    if (reported_.emplace(sentence.origin, fault).second)
      loading_.problems.warn("{}: in \"{:.160}\", {}", sentence.origin, text, fault);
  }

  /// What holds whatever the values.
  void check_text(const Loading::Sentence& sentence, SlotSet meant) {
    const Phrase& phrase = view_.sentences[sentence.id];
    const std::string& text = task_.sentences[sentence.id].text;
    const UserAct act = sentence.turn.act;
    const std::span pieces(view_.pieces + phrase.pieces.first, phrase.pieces.count);
    if (pieces.empty() && is_one_of(act, UserAct::kAnythingElse, UserAct::kGoodbye))
      report(sentence, text, "there are no words");
    for (const Slot* slot : task_.schema.value_slots(kEveryValueSlot)) {
      const int32_t token = task_.tokens.find(slot->placeholder);
      if (has_bit(meant & ~phrase.slots, slot->index)) {
        report(sentence, text,
               fmt::format("there is no {}, so the user never gives that value", slot->placeholder));
      } else if (token != Vocabulary::kAbsent && std::ranges::count(pieces, token) > 0) {
        report(sentence, text,
               fmt::format("{} gets no value, as it is no slot of the act", slot->placeholder));
      }
    }
    const SlotSet misread = act == UserAct::kAskInfo ? phrase.request_cues ^ sentence.turn.slots : 0;
    for (const Slot* slot : task_.schema.slots_of(UserAct::kAskInfo, misread)) {
      report(sentence, text,
             has_bit(sentence.turn.slots, slot->index)
                 ? fmt::format("none of the `cues` of \"{}\" occurs, so the request is not heard", slot->name)
                 : fmt::format("one of the `cues` of \"{}\" occurs, though it is not asked for", slot->name));
    }
    const std::string read = join(classifier_words(text));
    const Loading::Sentence& first = *first_to_read_.try_emplace(read, &sentence).first->second;
    if (!read.empty() && first.turn.act != act) {
      report(sentence, text,
             fmt::format("the classifier cannot tell {} from the {} of {}", kUserActNames[index_of(act)],
                         kUserActNames[index_of(first.turn.act)], first.origin));
    }
  }

  void check_hearing(const Loading::Sentence& sentence, const Wishes& wishes) {
    Utterance utterance{};
    speak(view_, {sentence.id}, wishes, utterance);
    const Mentions heard = Extractor(view_, utterance).run();
    const SlotSet spoken = view_.sentences[sentence.id].slots;
    SlotSet wrong = spoken ^ heard.slots;
    for (int slot = 0; slot < kValueSlots; ++slot) {
      if (has_bit(spoken & heard.slots, slot) && heard.values[slot] != wishes.values[slot])
        wrong |= bit(slot);
    }
    for (const Slot* slot : task_.schema.value_slots(wrong)) {
      const std::string text = task_.with_values(task_.sentences[sentence.id].text, spoken, wishes.values);
      if (has_bit(heard.slots, slot->index)) {
        report(sentence, text,
               fmt::format("the system hears \"{}\" as \"{:.80}\", which the user does not mean", slot->name,
                           task_.values[heard.values[slot->index]]));
      } else {
        report(sentence, text,
               fmt::format(
                   "the system does not hear \"{}\"{}", slot->name,
                   slot->kind == Kind::kCount ? ": the number needs one of the slot's `cues` round it" : ""));
      }
    }
  }

  const Task& task_;
  TaskView view_;
  Loading& loading_;
  /// [slot]: the goals' values that are heard when said alone. Loading has checked that sentences hold them.
  std::array<std::vector<ValueId>, kValueSlots> said_;
  std::set<std::pair<std::string, std::string>> reported_;
  std::map<std::string, const Loading::Sentence*> first_to_read_;
};

}  // namespace

void check_speech(const Task& task, Loading& loading) {
  SpeechCheck check(task, loading);
  for (const Slot* slot : task.schema.value_slots(kEveryValueSlot)) check.check_values(*slot);
  for (const Loading::Sentence& sentence : loading.sentences) check.check_sentence(sentence);
}

}  // namespace throng
