// The stack of what a user still means to say.
#pragma once

#include "multidomain/acts.hpp"

namespace throng::multidomain {

/// For the stack these are booking slots in any domain, a train's day included.
THRONG_HD bool is_booking_slot(Slot slot) { return has_bit(slot_set(kPeople, kDay, kStay, kTime), slot); }

class Agenda {
 public:
  /// It holds one item for each domain, intent and slot: at most a hotel's 26, a restaurant's 21, an
  /// attraction's 21, and the goodbye.
  static constexpr int kCapacity = 69;

  /// Leaves only the goodbye.
  THRONG_HD void close() {
    stack_.size = 0;
    stack_.add(Tuple::of(kGeneral, Intent::kBye));
    pushes_ = 0;
  }
  THRONG_HD void begin_turn() { pushes_ = 0; }
  [[nodiscard]] THRONG_HD int depth() const { return stack_.size; }

  /// Replaces any item of the same act and slot. Items that repeat its value may come to refer to it.
  THRONG_RULE void push(Tuple item, Draws& draws) {
    remove(item);
    const Value phrase = phrase_for(item);
    if (phrase != kEmpty) {
      for (Tuple& other : stack_) {
        if (other.slot == item.slot && other.value == item.value && draws.chance(0.3F)) other.value = phrase;
      }
    }
    stack_.add(item);
    ++pushes_;
  }

  THRONG_HD void remove(Tuple like) {
    for (int index = 0; index < stack_.size; ++index) {
      if (stack_[index].act == like.act && stack_[index].slot == like.slot) return stack_.erase(index);
    }
  }

  /// The slots of the items of one act.
  [[nodiscard]] THRONG_HD uint32_t slots(Domain domain, Intent intent) const {
    uint32_t found = 0;
    for (const Tuple& item : stack_) found |= item.is(domain, intent) ? bit(item.slot) : 0;
    return found;
  }
  [[nodiscard]] THRONG_HD bool has_constraints(Domain domain) const {
    return (slots(domain, Intent::kInform) & ~slot_set(kPeople, kDay, kStay, kTime)) != 0;
  }

  /// Takes the next utterance off the stack. Unprompted, the user says up to `initiative` things, and never
  /// more than `most`.
  THRONG_HD void pop(int initiative, int most, UserUtterance& utterance) {
    const Tuple top = stack_.back();
    const bool booking = top.intent() == Intent::kInform && is_booking_slot(top.slot);
    const int limit = booking ? (pushes_ == 0 ? 10 : pushes_) : (pushed_nothing_new() ? initiative : pushes_);
    utterance.size = 0;
    while (utterance.size < limit && utterance.size < most && !stack_.empty()) {
      const Tuple next = stack_.back();
      if (next.act != top.act || (booking && !is_booking_slot(next.slot))) return;
      utterance.add(next);
      --stack_.size;
      if (next.intent() == Intent::kRequest && next.slot == kName) return;
    }
  }

 private:
  static THRONG_HD Value phrase_for(Tuple item) {
    if (item.intent() != Intent::kInform) return kEmpty;
    if (item.slot == kPeople) return kSamePeople;
    if (item.slot == kDay) return kSameDay;
    if (item.slot == kArea) return kSameArea + item.domain();
    return item.slot == kPrice ? kSamePrice + item.domain() : kEmpty;
  }

  [[nodiscard]] THRONG_HD bool pushed_nothing_new() const {
    for (int index = stack_.size - 1; index >= 0 && index >= stack_.size - pushes_; --index) {
      if (stack_[index].value != kDontCare) return false;
    }
    return true;
  }

  List<Tuple, kCapacity> stack_;
  int32_t pushes_ = 0;  ///< In this turn.
};

}  // namespace throng::multidomain
