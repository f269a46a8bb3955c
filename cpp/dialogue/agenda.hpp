// The agenda user of Shi et al. (2019), and the lenient judge behind the published success rates.
// It reads the system's act without error, and its reply follows from that act alone.
#pragma once

#include "core/random.hpp"
#include "dialogue/query.hpp"

namespace throng {

/// A size uniform from 1 to all, then that many of `slots`.
THRONG_HD SlotSet random_subset(SlotSet slots, RandomKey key) {
  SlotSet subset = 0;
  for (int size = 1 + key.at(0).below(count_bits(slots)); size > 0; --size) {
    const uint32_t left = slots & ~subset;
    subset |= bit(nth_bit(left, key.at(size).below(count_bits(left))));
  }
  return subset;
}

class AgendaUser {
 public:
  /// Takes on the goal and opens the dialogue.
  THRONG_HD void start(const Goal& goal, RandomKey key) {
    wishes_ = Wishes::of(goal);
    fallbacks_ = goal.second_slots;
    say({UserAct::kInformType, random_subset(wishes_.slots & kSearchSlots, key.at(Draw::kSubset))});
  }

  /// Checks a system turn that obeys the pair rule, and replies. `shown` includes this turn's row.
  THRONG_HD void hear(const TaskView& task, const Goal& goal, const SystemTurn& system,
                      const ShownRows& shown, RandomKey key) {
    check(task, system, shown);
    say(reply(task, goal, system, key));
    heard_ = system.act;
  }

  /// The verdict once the user has said goodbye.
  [[nodiscard]] THRONG_HD bool satisfied() const {
    // After a change of mind, the published judge counts the results and no longer asks whether they were
    // right.
    const bool changed_mind = (said_ & set_of(UserAct::kInformTypeChange, UserAct::kAnythingElse)) != 0;
    const bool results = changed_mind ? results_.entries >= 2 : results_.clean();
    return results && (!has_said(UserAct::kAskInfo) || info_.clean()) &&
           (!has_said(UserAct::kMakeReservation) || bookings_.clean());
  }

  [[nodiscard]] THRONG_HD bool faulted() const { return results_.failed || info_.failed || bookings_.failed; }
  [[nodiscard]] THRONG_HD const UserTurn& turn() const { return turn_; }
  [[nodiscard]] THRONG_HD const Wishes& wishes() const { return wishes_; }

 private:
  struct Log {
    uint8_t entries = 0;
    bool failed = false;

    THRONG_HD void add(bool passed) {
      ++entries;
      failed = failed || !passed;
    }
    [[nodiscard]] THRONG_HD bool clean() const { return entries > 0 && !failed; }
  };

  [[nodiscard]] THRONG_HD bool has_said(UserAct act) const { return has_bit(said_, index_of(act)); }
  [[nodiscard]] THRONG_HD bool booking_voiced(const TaskView& task) const {
    return (task.bookable() & ~voiced_) == 0;
  }

  THRONG_HD void say(UserTurn turn) {
    turn_ = turn;
    said_ |= set_of(turn.act);
    if (is_one_of(turn.act, UserAct::kInformType, UserAct::kMakeReservation)) voiced_ |= turn.slots;
  }

  THRONG_HD void check(const TaskView& task, const SystemTurn& system, const ShownRows& shown) {
    const Constraints wanted = wishes_.constraints();
    const uint32_t voiced = wanted.slots & voiced_;
    switch (system.act) {
      case SystemAct::kPresentResult:
        return results_.add(voiced != 0 && broken_by(task, {wanted.values, voiced}, system.row) == 0);
      case SystemAct::kNoMatch:
        return results_.add(first_unshown(task, wanted, shown) == kNoRow);
      case SystemAct::kNoOther:
        return results_.add(heard_ == SystemAct::kPresentResult && count_fitting(task, wanted) == 1);
      case SystemAct::kProvideInfo:
        return info_.add(system.row != kNoRow && system.row == shown.last());
      case SystemAct::kAskReservationInfo:
        return bookings_.add(!booking_voiced(task));
      case SystemAct::kBookingSuccess:
      case SystemAct::kBookingFail:
        return bookings_.add(booking_voiced(task));
      default:
        return;
    }
  }

  [[nodiscard]] THRONG_HD UserTurn proceed(const TaskView& task, RandomKey key) const {
    if (wishes_.requests != 0) return {UserAct::kAskInfo, wishes_.requests};
    return {UserAct::kMakeReservation, random_subset(task.bookable(), key.at(Draw::kSubset))};
  }

  /// Takes the second choice for these slots, which can be done once; without one, the user leaves.
  THRONG_HD UserTurn fall_back(const Goal& goal, SlotSet among, UserAct act) {
    const SlotSet changed = fallbacks_ & among;
    if (changed == 0) return {UserAct::kGoodbye, 0};
    wishes_.take_second_choice(goal, changed);
    fallbacks_ &= ~changed;
    return {act, changed};
  }

  THRONG_HD UserTurn reply(const TaskView& task, const Goal& goal, const SystemTurn& system, RandomKey key) {
    switch (system.act) {
      case SystemAct::kAskType:
        return {UserAct::kInformType, system.asked};
      case SystemAct::kPresentResult: {
        const SlotSet broken = broken_by(task, wishes_.constraints(), system.row);
        if (broken != 0) return {UserAct::kInformType, broken};
        const bool may_browse =
            !has_bit(wishes_.slots, task.name_slot()) && !has_said(UserAct::kAnythingElse);
        if (may_browse && key.at(Draw::kAnythingElse).uniform() < 0.5F) return {UserAct::kAnythingElse, 0};
        return proceed(task, key);
      }
      case SystemAct::kNoOther:
        return proceed(task, key);
      case SystemAct::kNoMatch:
        return fall_back(goal, kSearchSlots, UserAct::kInformTypeChange);
      case SystemAct::kAskReservationInfo:
        return booking_voiced(task) ? UserTurn{UserAct::kGoodbye, 0}
                                    : UserTurn{UserAct::kMakeReservation, system.asked};
      case SystemAct::kBookingFail:
        return fall_back(goal, task.bookable(), UserAct::kChangeReservation);
      default:
        return {UserAct::kGoodbye, 0};
    }
  }

  Wishes wishes_;
  UserTurn turn_;
  SlotSet voiced_ = 0;
  SlotSet fallbacks_ = 0;
  uint8_t said_ = 0;
  SystemAct heard_ = SystemAct::kStart;
  Log results_;
  Log info_;
  Log bookings_;
};

/// The acts with which an agenda user can reply to a system act.
constexpr uint32_t agenda_replies(SystemAct act) {
  constexpr uint32_t kProceed = set_of(UserAct::kAskInfo, UserAct::kMakeReservation);
  switch (act) {
    case SystemAct::kStart:
    case SystemAct::kAskType:
      return set_of(UserAct::kInformType);
    case SystemAct::kPresentResult:
      return kProceed | set_of(UserAct::kInformType, UserAct::kAnythingElse);
    case SystemAct::kNoOther:
      return kProceed;
    case SystemAct::kNoMatch:
      return set_of(UserAct::kInformTypeChange, UserAct::kGoodbye);
    case SystemAct::kAskReservationInfo:
      return set_of(UserAct::kMakeReservation, UserAct::kGoodbye);
    case SystemAct::kBookingFail:
      return set_of(UserAct::kChangeReservation, UserAct::kGoodbye);
    default:
      return set_of(UserAct::kGoodbye);
  }
}

}  // namespace throng
