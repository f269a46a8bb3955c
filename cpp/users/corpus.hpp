// Dialogues as the users' networks learn from them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dialogue/task.hpp"
#include "dialogue/user_request.hpp"

namespace throng {

/// What the system has said, as values and slot names in lower case.
struct Span {
  Words informed;  ///< These persist from turn to turn, but for `kNoOffer`, which comes last.
  Words booking;
  Words offered;
  Words recommended;
  Words requested;
};

constexpr const char* kNoOffer = "nooffer";

/// The values that the system has informed of so far.
class InformedValues {
 public:
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  /// Takes a turn's slots and values, which replace the older values of those slots.
  void update(const Pairs& newer);
  [[nodiscard]] Words values(bool no_offer) const;

 private:
  Pairs pairs_;
};

/// All texts are in lower case.
struct CorpusTurn {
  std::string system;  ///< The sentence that the user answers; a fixed greeting at the opening.
  Span span;
  std::vector<UserTurn> acts;  ///< Empty where the turn has no label.
  std::string sentence;        ///< With the placeholders of the task's value slots.
  std::string said;            ///< With values.
};

struct CorpusDialogue {
  GoalOutline goal;
  std::vector<CorpusTurn> turns;
};

using UserCorpus = std::vector<CorpusDialogue>;

/// What a network reads in place of a system sentence at the opening.
constexpr const char* kGreeting = "hello! what can i help you with?";

/// A system turn as a network reads it.
std::string heard_text(const Task& task, const SystemTurn& turn);

/// The task's own, else MultiWOZ's restaurant dialogues with the acts of Shi et al. (2019), in file order.
UserCorpus labelled_corpus(const Task& task);

/// A hash of the text that networks read and the task's fingerprint leaves out.
std::string text_signature(const Task& task);

}  // namespace throng
