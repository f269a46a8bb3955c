// The system's side of a dialogue: what it has heard, the state vector and mask that its policy sees, and
// the acts that the policy's actions become.
#pragma once

#include "core/random.hpp"
#include "dialogue/extraction.hpp"

namespace throng {

class Tracker {
 public:
  /// Until a row has been presented every utterance is taken as inform_type, whatever the classifier says.
  [[nodiscard]] THRONG_HD bool trusts_classifier() const { return shown_.count > 0; }

  THRONG_HD void hear(UserAct predicted, const Mentions& mentions, SlotSet request_cues) {
    act_ = trusts_classifier() ? predicted : UserAct::kInformType;
    // A question that went unanswered counts as "dontcare": once for a search slot, every time for a booking
    // slot.
    const uint32_t unanswered = turn_.asked & ~mentions.slots & ~(filled_ & kSearchSlots);
    for (uint32_t slots = unanswered | mentions.slots; slots != 0; slots &= slots - 1) {
      const int slot = lowest_bit(slots);
      latest_[slot] = has_bit(unanswered, slot) ? kDontCare : mentions.values[slot];
      ++entries_[slot];
      filled_ |= bit(slot);
    }
    if (act_ == UserAct::kAskInfo) {
      for (uint32_t slots = request_cues; slots != 0; slots &= slots - 1) ++requested_[lowest_bit(slots)];
    }
    if (act_ == UserAct::kInformTypeChange) shown_since_change_ = 0;
    if (act_ == UserAct::kAnythingElse) ++anything_else_;
  }

  /// One bit for each action that a policy may take.
  [[nodiscard]] THRONG_HD uint32_t allowed(const TaskView& task) const {
    if ((filled_ & kSearchSlots) == 0) return set_of(Action::kAsk);
    uint32_t actions = set_of(Action::kAsk, Action::kQuery);
    if (shown_.count > 0) actions |= set_of(Action::kProvide, Action::kAskBooking);
    if ((task.bookable() & ~filled_) == 0) actions |= set_of(Action::kBook);
    return task.booking_slots > 0 ? actions : actions & ~set_of(Action::kBook, Action::kAskBooking);
  }

  /// Calls `emit(index, count)` for the entries of the state vector that come before the word counts.
  template <class Emit>
  THRONG_HD void describe(const TaskView& task, Emit emit) const {
    emit(index_of(act_), 1);
    int index = kUserActs;
    for (int slot = 0; slot < task.search_slots; ++slot) emit(index++, entries_[slot]);
    for (int slot = 0; slot < task.request_slots; ++slot) emit(index++, requested_[slot]);
    for (int slot = 0; slot < task.booking_slots; ++slot) emit(index++, entries_[kFirstBookingSlot + slot]);
    emit(index + index_of(action_), turn_.act != SystemAct::kStart ? 1 : 0);
    index += kActions;
    for (int slot = 0; slot < task.request_slots; ++slot) emit(index++, times(SystemAct::kProvideInfo));
    emit(index++, shown_.count);
    emit(index++, shown_since_change_);
    emit(index++, times(SystemAct::kNoMatch));
    emit(index++, times(SystemAct::kNoOther));
    emit(index++, anything_else_);
    emit(index++, times(SystemAct::kBookingSuccess));
    emit(index, times(SystemAct::kBookingFail));
  }

  /// The hand-written reference policy. It ignores the mask.
  [[nodiscard]] THRONG_HD Action rule_action(const TaskView& task) const {
    switch (act_) {
      case UserAct::kInformType:
        return has_bit(filled_, task.name_slot()) || (task.askable() & ~filled_) == 0 ? Action::kQuery
                                                                                      : Action::kAsk;
      case UserAct::kInformTypeChange:
      case UserAct::kAnythingElse:
        return Action::kQuery;
      case UserAct::kAskInfo:
        return Action::kProvide;
      case UserAct::kMakeReservation:
        return (task.bookable() & ~filled_) != 0 ? Action::kAskBooking : Action::kBook;
      case UserAct::kChangeReservation:
        return Action::kBook;
      default:
        return Action::kGoodbye;
    }
  }

  /// `by_rule` selects the reference policy's reading of an empty query.
  THRONG_HD void act(const TaskView& task, Action action, bool by_rule, RandomKey key) {
    action_ = action;
    turn_ = turn_for(task, action, by_rule, key);
    ++times_[index_of(turn_.act)];
    if (turn_.act == SystemAct::kPresentResult) {
      shown_.add(turn_.row);
      ++shown_since_change_;
    }
  }

  [[nodiscard]] THRONG_HD const SystemTurn& turn() const { return turn_; }
  [[nodiscard]] THRONG_HD UserAct heard() const { return act_; }
  [[nodiscard]] THRONG_HD const ShownRows& shown() const { return shown_; }
  [[nodiscard]] THRONG_HD const ValueId* latest() const { return latest_; }

 private:
  [[nodiscard]] THRONG_HD int times(SystemAct act) const { return times_[index_of(act)]; }

  /// Those of `slots` that have no entry or, if all have one, any one of them.
  [[nodiscard]] THRONG_HD SlotSet to_ask(SlotSet slots, RandomKey key) const {
    const SlotSet missing = slots & ~filled_;
    return missing != 0 ? missing : bit(nth_bit(slots, key.at(Draw::kSlotAsked).below(count_bits(slots))));
  }

  [[nodiscard]] THRONG_HD Constraints constraints(const TaskView& task) const {
    if (has_bit(filled_, task.name_slot())) return {latest_, bit(task.name_slot())};
    uint32_t slots = 0;
    for (int slot = 0; slot < task.name_slot(); ++slot) slots |= latest_[slot] > kDontCare ? bit(slot) : 0;
    return {latest_, slots};
  }

  [[nodiscard]] THRONG_HD SystemTurn turn_for(const TaskView& task, Action action, bool by_rule,
                                              RandomKey key) const {
    switch (action) {
      case Action::kAsk:
        return {SystemAct::kAskType, to_ask(task.askable(), key)};
      case Action::kQuery: {
        const int row = first_unshown(task, constraints(task), shown_);
        if (row != kNoRow) return {SystemAct::kPresentResult, 0, row};
        const bool browsing = by_rule ? act_ == UserAct::kAnythingElse : anything_else_ > 0;
        return {browsing ? SystemAct::kNoOther : SystemAct::kNoMatch};
      }
      case Action::kProvide:
        return {SystemAct::kProvideInfo, 0, shown_.last()};
      case Action::kBook:
        return {key.at(Draw::kBooking).uniform() < task.booking_rate ? SystemAct::kBookingSuccess
                                                                     : SystemAct::kBookingFail};
      case Action::kAskBooking:
        return {SystemAct::kAskReservationInfo, to_ask(task.bookable(), key)};
      default:
        return {SystemAct::kGoodbye};
    }
  }

  SystemTurn turn_;
  ShownRows shown_;
  ValueId latest_[kValueSlots] = {};
  SlotSet filled_ = 0;
  uint8_t entries_[kValueSlots] = {};
  uint8_t requested_[kMaxRequestSlots] = {};
  uint8_t times_[kSystemActs] = {};
  uint8_t shown_since_change_ = 0;
  uint8_t anything_else_ = 0;
  UserAct act_ = UserAct::kInformType;
  Action action_ = Action::kAsk;
};

}  // namespace throng
