#include "users/own_corpus.hpp"

#include "data/problems.hpp"
#include "dialogue/hearing.hpp"
#include "dialogue/labelled.hpp"

namespace throng {
namespace {

/// The system's turns have no labels: it informs of the values that extraction finds, and asks for the other
/// slots that a question names.
Span span_of(const Task& task, Listener& listener, const std::string& text, InformedValues& informed) {
  const Mentions mentions = listener.hear(text).mentions;
  InformedValues::Pairs pairs;
  Span span;
  for (const Slot* slot : task.schema.value_slots(kEveryValueSlot)) {
    if (has_bit(mentions.slots, slot->index)) {
      pairs.emplace_back(slot->name, lower_case(listener.value(mentions.values[slot->index])));
    } else if (text.find('?') != std::string::npos &&
               text.find(lower_case(slot->spoken)) != std::string::npos) {
      span.requested.push_back(slot->name);
    }
  }
  informed.update(pairs);
  span.informed = informed.values(false);
  return span;
}

}  // namespace

UserCorpus own_corpus(const Task& task) {
  Problems problems;
  Listener listener(task);
  UserCorpus corpus;
  for (const LabelledDialogue& labelled : read_dialogues(task, problems)) {
    CorpusDialogue& dialogue = corpus.emplace_back();
    InformedValues informed;
    for (const LabelledTurn& turn : labelled) {
      const bool changes = is_one_of(turn.act, UserAct::kInformTypeChange, UserAct::kChangeReservation);
      dialogue.goal.first |= turn.values;
      dialogue.goal.second |= changes ? turn.values : 0;
      dialogue.goal.requests |= turn.requests;
      const SlotSet slots = turn.act == UserAct::kAskInfo
                                ? turn.requests
                                : turn.values & task.schema.slot_sets(turn.act).back();
      const std::string system = lower_case(turn.system);
      dialogue.turns.push_back({.system = dialogue.turns.empty() ? kGreeting : system,
                                .span = span_of(task, listener, system, informed),
                                .acts = {{turn.act, slots}},
                                .sentence = turn.sentence,
                                .said = lower_case(turn.said)});
    }
  }
  return corpus;
}

}  // namespace throng
