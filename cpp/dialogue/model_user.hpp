// A user whose turns come from a network: the rules that turn the network's reply into slots and values.
#pragma once

#include "dialogue/agenda.hpp"
#include "dialogue/speech.hpp"
#include "dialogue/user_request.hpp"

namespace throng {

class ModelUser {
 public:
  THRONG_HD void start(const Goal& goal) { wishes_ = Wishes::of(goal); }

  /// Makes a predicted act fit the goal and the dialogue, and chooses its slots.
  THRONG_HD void say_act(const TaskView& task, const Goal& goal, UserAct predicted, const SystemTurn& system,
                         bool row_shown, RandomKey key) {
    turn_ = repaired(task, goal, predicted, system, row_shown, key);
    if (turn_.act == UserAct::kAskInfo) {
      requested_ |= turn_.slots;
    } else {
      voiced_ |= turn_.slots;
    }
  }

  /// Gives a value to each of a written sentence's placeholders, `slots`.
  THRONG_HD void say_sentence(const TaskView& task, const Goal& goal, UserAct act, SlotSet slots,
                              SecondChoice rule, const SystemTurn& system, RandomKey key) {
    SlotSet changed = 0;
    if (rule == SecondChoice::kOnSecondMention) {
      changed = slots & (voiced_ | ~goal.first_slots);
    } else if (system.act == SystemAct::kNoMatch) {
      changed = kSearchSlots;
    } else if (system.act == SystemAct::kBookingFail) {
      changed = task.bookable();
    }
    wishes_.take_second_choice(goal, changed & goal.second_slots);
    invent(task, slots & ~wishes_.slots, key);
    voiced_ |= slots;
    turn_ = {act, slots};
  }

  [[nodiscard]] THRONG_HD const UserTurn& turn() const { return turn_; }
  /// The goal, with the second choices taken and the values invented so far.
  [[nodiscard]] THRONG_HD const Wishes& wishes() const { return wishes_; }

 private:
  THRONG_HD void invent(const TaskView& task, SlotSet slots, RandomKey key) {
    for (uint32_t left = slots; left != 0; left &= left - 1) {
      const int slot = lowest_bit(left);
      const Range options = task.invented[slot];
      wishes_.values[slot] =
          task.invented_values[options.first + key.at(Draw::kValue).at(slot).below(options.count)];
    }
    wishes_.slots |= slots;
  }

  THRONG_HD UserTurn invent_booking(const TaskView& task, SlotSet slots, RandomKey key) {
    if (task.booking_slots == 0) return {UserAct::kGoodbye, 0};
    invented_booking_ = slots != 0 ? slots : random_subset(task.bookable(), key.at(Draw::kSubset));
    invent(task, invented_booking_, key);
    return {UserAct::kMakeReservation, invented_booking_};
  }

  [[nodiscard]] THRONG_HD UserTurn ask(const TaskView& task, RandomKey key) const {
    SlotSet slots = wishes_.requests & ~requested_;
    if (wishes_.requests == 0 && task.request_slots > 0)
      slots = random_subset(bit(task.request_slots) - 1, key.at(Draw::kSubset));
    return {slots != 0 ? UserAct::kAskInfo : UserAct::kGoodbye, slots};
  }

  THRONG_HD UserTurn book(const TaskView& task, const SystemTurn& system, RandomKey key) {
    const SlotSet slots = invented_booking_ != 0 ? invented_booking_ : wishes_.slots & task.bookable();
    if (slots != 0) return {UserAct::kMakeReservation, slots};
    return invent_booking(task, system.asked & task.bookable(), key);
  }

  THRONG_HD UserTurn change(const Goal& goal, UserAct act, SlotSet slots) {
    wishes_.take_second_choice(goal, slots);
    return {act, slots};
  }

  THRONG_HD UserTurn repaired(const TaskView& task, const Goal& goal, UserAct act, const SystemTurn& system,
                              bool row_shown, RandomKey key) {
    const SlotSet constraints = wishes_.slots & kSearchSlots;
    const SlotSet second_search = goal.second_slots & kSearchSlots;
    const SlotSet second_booking = goal.second_slots & task.bookable();
    const UserTurn repeat = {UserAct::kInformType, constraints};
    if (system.act == SystemAct::kStart)
      return {UserAct::kInformType, random_subset(constraints, key.at(Draw::kSubset))};
    if (act == UserAct::kInformType) {
      const bool asked = system.act == SystemAct::kAskType;
      const SlotSet news = constraints & (asked ? system.asked : ~voiced_);
      if (asked || news != 0 || !(row_shown || system.act == SystemAct::kNoMatch)) return {act, news};
      if (system.act == SystemAct::kNoMatch) {
        act = second_search != 0 ? UserAct::kInformTypeChange : UserAct::kGoodbye;
      } else {
        act = wishes_.requests != 0 ? UserAct::kAskInfo : UserAct::kMakeReservation;
      }
    }
    switch (act) {
      case UserAct::kInformTypeChange:
        return second_search != 0 ? change(goal, act, second_search) : repeat;
      case UserAct::kAskInfo:
        return row_shown ? ask(task, key) : repeat;
      case UserAct::kMakeReservation:
        return row_shown ? book(task, system, key) : repeat;
      case UserAct::kChangeReservation:
        return second_booking != 0 ? change(goal, act, second_booking) : invent_booking(task, 0, key);
      default:
        return {act, 0};
    }
  }

  Wishes wishes_;
  UserTurn turn_;
  SlotSet voiced_ = 0;
  SlotSet requested_ = 0;
  SlotSet invented_booking_ = 0;
};

}  // namespace throng
