// From a user's act to its words.
#pragma once

#include "core/random.hpp"
#include "dialogue/query.hpp"

namespace throng {

/// A sentence and an optional closing clause, both still holding placeholders.
struct Message {
  int32_t sentence = kNone;
  int32_t clause = kNone;
};

struct Utterance {
  int32_t tokens[kMaxTokens];
  int length = 0;
  SlotSet request_cues = 0;
};

/// The position of a set of slots among an act's choices.
THRONG_HD int choice_index(UserTurn turn) {
  const bool books = is_one_of(turn.act, UserAct::kMakeReservation, UserAct::kChangeReservation);
  return books ? turn.slots >> kFirstBookingSlot : turn.slots;
}

THRONG_HD int32_t draw_sentence(const TaskView& task, Range candidates, RandomKey key) {
  const float draw = key.uniform();
  int chosen = candidates.first;
  while (chosen < candidates.first + candidates.count - 1 && draw >= task.candidates[chosen].cumulative)
    ++chosen;
  return task.candidates[chosen].sentence;
}

THRONG_HD Message choose_message(const TaskView& task, int user, const SystemTurn& heard, UserTurn turn,
                                 const Wishes& wishes, RandomKey key) {
  const Wording& wording = task.wordings[user];
  Message message;
  const uint32_t indifferent = turn.act == UserAct::kInformType ? turn.slots & ~wishes.slots : 0;
  if (indifferent != 0 && wording.indifference[0].count > 0) {
    message.clause = draw_sentence(task, wording.indifference[lowest_bit(indifferent)], key.at(1));
    turn.slots &= wishes.slots;
  }
  const int menu = task.menus[wording.menus + task.sentence_of(heard) * kUserActs + index_of(turn.act)];
  message.sentence = draw_sentence(task, task.choices[menu + choice_index(turn)], key.at(0));
  return message;
}

/// Appends a sentence with the user's values filled in. Loading a task has checked that it fits.
THRONG_HD void append_sentence(const TaskView& task, int32_t id, const Wishes& wishes, Utterance& utterance) {
  const Phrase sentence = task.sentences[id];
  int length = utterance.length;
  utterance.request_cues |= sentence.request_cues;
  for (int i = 0; i < sentence.pieces.count; ++i) {
    const int32_t piece = task.pieces[sentence.pieces.first + i];
    if (piece >= 0) {
      utterance.tokens[length++] = piece;
      continue;
    }
    const Phrase value = task.values[wishes.value_of(-1 - piece)];
    utterance.request_cues |= value.request_cues;
    for (int j = 0; j < value.pieces.count; ++j)
      utterance.tokens[length++] = task.pieces[value.pieces.first + j];
  }
  utterance.length = length;
}

THRONG_HD void speak(const TaskView& task, Message message, const Wishes& wishes, Utterance& utterance) {
  append_sentence(task, message.sentence, wishes, utterance);
  if (message.clause != kNone) append_sentence(task, message.clause, wishes, utterance);
}

}  // namespace throng
