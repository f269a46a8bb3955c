// The judge behind the published success rates of the Sequicity and GPT users. It marks each system act
// against what the user last said, and never looks at the goal. A dialogue succeeds if no mark is bad.
#pragma once

#include "dialogue/extraction.hpp"
#include "dialogue/mind.hpp"

namespace throng {

class TextJudge {
 public:
  /// Takes in a user's turn: `found` is what extraction finds in its text, and `manner` the sentence's.
  THRONG_HD void listen(Mind mind, UserTurn turn, const Wishes& wishes, const Mentions& found,
                        uint8_t manner) {
    mentioned_ = found.slots;
    manner_ = manner;
    // Where rules chose the slots, the judge knows their values without reading them.
    const bool knows = mind == Mind::kActs;
    const SlotSet meant = turn.act == UserAct::kAskInfo ? 0 : turn.slots;
    for (uint32_t left = knows ? meant : found.slots; left != 0; left &= left - 1) {
      const int slot = lowest_bit(left);
      values_[slot] = knows ? wishes.values[slot] : found.values[slot];
      voiced_ |= bit(slot);
    }
    wants_details_ = knows ? turn.act == UserAct::kAskInfo
                           : mind == Mind::kSentences && has_manner(manner, Manner::kAsksForDetails);
  }

  THRONG_HD void mark(const TaskView& task, Mind mind, const SystemTurn& system, const ShownRows& shown) {
    faulted_ = faulted_ || !is_good(task, mind, system, shown);
  }

  [[nodiscard]] THRONG_HD bool faulted() const { return faulted_; }

 private:
  [[nodiscard]] THRONG_HD bool is_good(const TaskView& task, Mind mind, const SystemTurn& system,
                                       const ShownRows& shown) const {
    const SystemAct act = system.act;
    const Constraints voiced = {values_, uint32_t{voiced_} & kSearchSlots};
    const bool named = has_bit(voiced_, task.name_slot());
    const bool booked = is_one_of(act, SystemAct::kBookingSuccess, SystemAct::kBookingFail);
    const bool fits = act == SystemAct::kPresentResult && broken_by(task, voiced, system.row) == 0;
    const bool asks_anew = (system.asked & voiced_) == 0;

    if (act == SystemAct::kGoodbye) return false;
    if (wants_details_) return act == SystemAct::kProvideInfo;
    if ((mentioned_ & task.bookable()) != 0 || has_manner(manner_, Manner::kAsksForReference)) {
      return booked || (act == SystemAct::kAskReservationInfo && asks_anew) ||
             (mind != Mind::kActs && fits && !named);
    }
    if (booked) return false;
    if (act == SystemAct::kAskReservationInfo) return has_manner(manner_, Manner::kSpeaksOfBooking);
    if (act == SystemAct::kNoMatch) return count_fitting(task, voiced) == 0;
    if (act == SystemAct::kNoOther) return first_unshown(task, voiced, shown) == kNoRow;
    if ((mentioned_ & task.askable()) != 0) return fits || (act == SystemAct::kAskType && asks_anew);
    if (mind != Mind::kActsAndSentences && has_bit(mentioned_, task.name_slot()))
      return act == SystemAct::kPresentResult;
    return act != SystemAct::kAskType || (named && (task.askable() & ~voiced_) != 0);
  }

  ValueId values_[kValueSlots] = {};
  SlotSet voiced_ = 0;
  SlotSet mentioned_ = 0;  ///< In the last text.
  uint8_t manner_ = 0;
  bool wants_details_ = false;
  bool faulted_ = false;
};

}  // namespace throng
