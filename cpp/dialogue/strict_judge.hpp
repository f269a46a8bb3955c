// Strict success: whether the user got what the goal asks for. It looks only at the goal and at what the
// system did, so it is the same judge for every kind of user.
#pragma once

#include "dialogue/query.hpp"

namespace throng {

class StrictJudge {
 public:
  /// `wishes` is the goal before the user replies, and `booked` the system's latest value for each slot.
  THRONG_HD void observe(const TaskView& task, const Wishes& wishes, const SystemTurn& system,
                         const ValueId* booked) {
    if (system.act == SystemAct::kPresentResult) served_row_ = kNoRow;
    if (system.act == SystemAct::kProvideInfo && wishes.requests != 0) served_row_ = system.row;
    if (system.act == SystemAct::kPresentResult) presented_row_ = system.row;
    if (system.act == SystemAct::kNoMatch)
      faulted_ = faulted_ || count_fitting(task, wishes.constraints()) > 0;
    if (is_one_of(system.act, SystemAct::kBookingSuccess, SystemAct::kBookingFail)) {
      if (wishes.requests == 0) served_row_ = presented_row_;
      for (int slot = kFirstBookingSlot; slot < kFirstBookingSlot + task.booking_slots; ++slot) {
        faulted_ = faulted_ || booked[slot] != wishes.values[slot];
      }
    }
    ended_on_no_match_ = system.act == SystemAct::kNoMatch;
  }

  /// The verdict once the user has said goodbye, with the goal as it then stands.
  [[nodiscard]] THRONG_HD bool satisfied(const TaskView& task, const Wishes& wishes) const {
    if (faulted_) return false;
    if (ended_on_no_match_) return count_fitting(task, wishes.constraints()) == 0;
    return served_row_ != kNoRow && served_row_ == presented_row_ &&
           broken_by(task, wishes.constraints(), served_row_) == 0;
  }

 private:
  int32_t presented_row_ = kNoRow;
  int32_t served_row_ = kNoRow;  ///< The row whose details were given, or for which a booking was tried.
  bool faulted_ = false;
  bool ended_on_no_match_ = false;
};

}  // namespace throng
