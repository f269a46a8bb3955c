// What the two sides of a search-and-book dialogue can do, and the limits of its fixed-size data.
#pragma once

#include <array>
#include <cstdint>

#include "core/portable.hpp"

namespace throng {

/// Raised by any change to the rules that alters a dialogue. Results record it.
constexpr int kSimulatorVersion = 1;

constexpr int kMaxSearchSlots = 8;  ///< The name is the last of a task's search slots.
constexpr int kMaxBookingSlots = 4;
constexpr int kMaxRequestSlots = 8;
constexpr int kMaxTurns = 12;
constexpr int kMaxTokens = 64;  ///< In a user's utterance.

/// Slots that take values share one numbering: search slots from 0 and booking slots from here.
/// Request slots have their own, from 0.
constexpr int kFirstBookingSlot = kMaxSearchSlots;
constexpr int kValueSlots = kMaxSearchSlots + kMaxBookingSlots;
/// One bit for each slot.
using SlotSet = uint16_t;
constexpr SlotSet kSearchSlots = bit(kMaxSearchSlots) - 1;
constexpr SlotSet kEveryValueSlot = bit(kValueSlots) - 1;

using ValueId = uint16_t;
constexpr ValueId kNoValue = 0;
constexpr ValueId kDontCare = 1;
constexpr int kNoRow = -1;

enum class UserAct : uint8_t {
  kInformType,
  kInformTypeChange,
  kAskInfo,
  kMakeReservation,
  kChangeReservation,
  kAnythingElse,
  kGoodbye,
};
constexpr int kUserActs = 7;
constexpr std::array<const char*, kUserActs> kUserActNames = {
    "inform_type",      "inform_type_change",           "ask_info",
    "make_reservation", "make_reservation_change_time", "anything_else",
    "goodbye"};

enum class SystemAct : uint8_t {
  kStart,  ///< Nothing has been said; the user speaks first.
  kAskType,
  kPresentResult,
  kNoMatch,
  kNoOther,
  kProvideInfo,
  kAskReservationInfo,
  kBookingSuccess,
  kBookingFail,
  kGoodbye,
};
constexpr int kSystemActs = 10;
constexpr std::array<const char*, kSystemActs> kSystemActNames = {
    "start",        "ask_type",     "present_result",       "nomatch_result",
    "no_other",     "provide_info", "ask_reservation_info", "booking_success",
    "booking_fail", "goodbye"};

/// What a policy chooses. The tracker, the database and chance turn it into a system act.
enum class Action : uint8_t { kAsk, kQuery, kProvide, kBook, kGoodbye, kAskBooking };
constexpr int kActions = 6;

template <class Enum>
THRONG_HD constexpr int index_of(Enum value) {
  return static_cast<int>(value);
}

template <class... Enum>
THRONG_HD constexpr uint32_t set_of(Enum... values) {
  return (bit(index_of(values)) | ...);
}

template <class Enum, class... Options>
THRONG_HD constexpr bool is_one_of(Enum value, Options... options) {
  return has_bit(set_of(options...), index_of(value));
}

struct SystemTurn {
  SystemAct act = SystemAct::kStart;
  SlotSet asked = 0;
  int32_t row = kNoRow;  ///< The row presented, or whose details are given.
};

struct UserTurn {
  UserAct act = UserAct::kInformType;
  SlotSet slots = 0;  ///< Request slots for `kAskInfo`, otherwise value slots.
};

/// The pair rule: whether `answer` may follow `act`.
THRONG_HD bool answers(SystemAct answer, UserAct act) {
  switch (act) {
    case UserAct::kInformType:
    case UserAct::kInformTypeChange:
      return is_one_of(answer, SystemAct::kAskType, SystemAct::kPresentResult, SystemAct::kNoMatch);
    case UserAct::kAskInfo:
      return answer == SystemAct::kProvideInfo;
    case UserAct::kMakeReservation:
    case UserAct::kChangeReservation:
      return is_one_of(answer, SystemAct::kAskReservationInfo, SystemAct::kBookingSuccess,
                       SystemAct::kBookingFail);
    case UserAct::kAnythingElse:
      return is_one_of(answer, SystemAct::kPresentResult, SystemAct::kNoOther);
    default:
      return answer == SystemAct::kGoodbye;
  }
}

/// Why a random number is drawn: the last part of its address within a turn.
enum class Draw : uint8_t {
  kGoal,
  kUser,
  kSubset,
  kAnythingElse,
  kSentence,
  kExplore,
  kAction,
  kSlotAsked,
  kBooking,
  kValue,
  kNoise
};

}  // namespace throng
