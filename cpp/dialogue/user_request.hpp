// What an episode asks of a user's network, and what it gets back. Plain data, for host and device.
#pragma once

#include "core/random.hpp"
#include "dialogue/tables.hpp"

namespace throng {

/// All that a network is told of a goal: which slots it has. It stays the same for a whole dialogue.
struct GoalOutline {
  SlotSet first = 0;   ///< Constraints and booking slots.
  SlotSet second = 0;  ///< Those that have a second choice.
  SlotSet requests = 0;

  static THRONG_HD GoalOutline of(const Goal& goal) {
    return {goal.first_slots, goal.second_slots, goal.requests};
  }
};

struct UserReply {
  int32_t sentence = kNone;  ///< From the `SentenceBook`, unless the network gives only an act.
  int32_t memory = kNone;    ///< The network's own number for what it must recall; the next request has it.
  UserAct act = UserAct::kInformType;  ///< Ignored where the network gives only a sentence.
  bool parsed = true;                  ///< False if the output made no sense. The dialogue then fails.
};

struct UserRequest {
  RandomKey noise{};  ///< For a network that is not repeatable, as is `lane`.
  int32_t lane = 0;   ///< Constant through an episode, and shared with no other episode in play.
  GoalOutline goal;
  SystemTurn system;  ///< `kStart` at the opening, where `previous` means nothing.
  /// The user's last turn. Its act is the one that was said, which rules may have repaired.
  UserReply previous;
  ValueId values[kValueSlots] = {};  ///< What filled the placeholders of the previous sentence.
};

}  // namespace throng
