// Systems that need no training. They read the tracker and the user's last utterance.
#pragma once

#include "multidomain/policy.hpp"

namespace throng::multidomain {

enum class Script : uint8_t {
  kRule,     ///< ConvLab-2's.
  kTellAll,  ///< Gives every field that could be asked for, and books once it knows for how many.
  kRandom,   ///< Up to twelve of the policy's actions.
};

class ScriptedTurn {
 public:
  /// The dialogue must not be over.
  THRONG_HD ScriptedTurn(const Tables& tables, const Dialogue& dialogue, SystemUtterance& reply)
      : tables_(tables),
        dialogue_(dialogue),
        domain_(dialogue.said[0].domain()),
        schema_(tables.schemas[domain_]),
        known_(dialogue.belief.search[domain_]),
        rows_(tables, domain_, known_),
        first_(rows_.at(0)),
        reply_(reply),
        draws_{dialogue.turn_key(Purpose::kSystem)} {}

  THRONG_RULE void answer(Script script) {
    reply_.size = 0;
    if (script == Script::kRule) by_rule();
    if (script == Script::kTellAll) tell_all();
    if (script == Script::kRandom) at_random();
    if (reply_.empty()) reply_.add(Tuple::of(kGeneral, Intent::kGreet));
  }

 private:
  THRONG_HD void say(Intent intent, Slot slot, Value value) {
    reply_.add(Tuple::of(domain_, intent, slot, value));
  }
  THRONG_HD void ask(Slot slot) { say(Intent::kRequest, slot, kAsk); }
  THRONG_HD void tell(Intent intent, int row, Slot slot) {
    const Value value = dialogue_.value_in(tables_, domain_, row, slot);
    say(intent, slot, value == kEmpty ? kUnknown : value);
  }
  THRONG_HD void book() {
    reply_.add(Tuple::of(kBooking, Intent::kBook, kReference, kFirstReference + first_));
  }

  THRONG_HD void echo(Intent intent) {
    for (const Pair& pair : known_) {
      if (domain_ == kTrain || pair.value != kDontCare) say(intent, pair.slot, pair.value);
    }
  }

  /// Takes one of `slots` out at random, where `others` more outcomes give `kNoSlot`.
  THRONG_HD Slot take_slot(uint32_t& slots, int others = 0) {
    const int rank = draws_.below(count_bits(slots) + others);
    if (rank >= count_bits(slots)) return kNoSlot;
    const auto slot = static_cast<Slot>(nth_bit(slots, rank));
    slots &= ~bit(slot);
    return slot;
  }

  THRONG_HD void by_rule() {
    const UserUtterance& said = dialogue_.said;
    for (const Tuple& tuple : said) {
      if (first_ >= 0 && has_bit(schema_.booking, tuple.slot)) return book();
    }
    if (domain_ == kTaxi) return order_taxi();
    const bool asked = said[0].intent() == Intent::kRequest;
    if (first_ < 0) {
      if (domain_ != kTrain || !asked) echo(Intent::kNoOffer);
    } else if (asked) {
      for (const Tuple& tuple : said) tell(Intent::kInform, first_, tuple.slot);
    } else if (domain_ == kTrain) {
      narrow_trains();
    } else if (const int count = rows_.count(); count == 1) {
      describe();
    } else {
      recommend(count);
    }
  }

  THRONG_HD void order_taxi() {
    if (known_.has(kLeave) || known_.has(kArrive)) {
      tell(Intent::kInform, first_, kCar);
      return tell(Intent::kInform, first_, kPhone);
    }
    ask(kLeave);
    if (draws_.chance(0.5F)) ask(kArrive);
  }

  THRONG_HD void narrow_trains() {
    if (known_.size >= 4) return echo(Intent::kOfferBook);
    if (!known_.has(kLeave) && !known_.has(kArrive)) {
      const int percent = draws_.below(100);
      if (percent < 33 || percent >= 66) ask(kLeave);
      if (percent >= 33) ask(kArrive);
    }
    if (!known_.has(kDay)) ask(kDay);
    if (!known_.has(kDestination)) ask(kDestination);
    if (!known_.has(kDeparture)) ask(kDeparture);
  }

  THRONG_HD void describe() {
    uint32_t slots = schema_.search;
    if (slots == 0) return;
    for (int left = 1 + draws_.below(count_bits(slots)); left > 0; --left)
      tell(Intent::kInform, first_, take_slot(slots));
  }

  THRONG_HD void recommend(int count) {
    say(Intent::kInform, kChoice, kFirstCount + count);
    const int row = rows_.at(draws_.below(count));
    if (domain_ != kHospital) tell(Intent::kRecommend, row, kName);
    uint32_t slots = bit(kReference);
    for (uint32_t rest = schema_.sayable; rest != 0; rest &= rest - 1) {
      const auto slot = static_cast<Slot>(lowest_bit(rest));
      if (tables_.field(domain_, row, slot) != kEmpty) slots |= bit(slot);
    }
    // The draw is among all the row's fields, of which some cannot be said.
    int others = tables_.key_counts[schema_.rows.first + row] + 1 - count_bits(slots);
    for (int left = draws_.below(3); left > 0; --left) {
      const Slot slot = take_slot(slots, others);
      if (slot == kNoSlot) {
        --others;
      } else {
        tell(Intent::kRecommend, row, slot);
      }
    }
  }

  THRONG_HD void tell_all() {
    if (first_ < 0) return say(Intent::kNoOffer, kNoSlot, kNoValue);
    for (uint32_t slots = schema_.requestable; slots != 0; slots &= slots - 1)
      tell(Intent::kInform, first_, static_cast<Slot>(lowest_bit(slots)));
    if (dialogue_.belief.get(domain_, kPeople) != kEmpty) book();
  }

  THRONG_HD void at_random() {
    Actions actions{};
    for (int left = 1 + draws_.below(12); left > 0; --left) actions.set(draws_.below(kActions));
    utter(tables_, dialogue_, actions, Encoding::kCorrected, reply_);
  }

  const Tables& tables_;
  const Dialogue& dialogue_;
  Domain domain_;
  const Schema& schema_;
  const Pairs<7>& known_;
  Rows rows_;
  int first_;
  SystemUtterance& reply_;
  Draws draws_;
};

}  // namespace throng::multidomain
