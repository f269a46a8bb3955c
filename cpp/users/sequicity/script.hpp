// Between a dialogue and a Sequicity network: the words of a request, and what is kept of an answer. Training
// builds its examples with the same rules.
#pragma once

#include <memory>

#include "dialogue/user_request.hpp"
#include "nn/sequicity/frozen.hpp"

namespace throng {
namespace sequicity {

/// The words that follow the network's own in a user's vocabulary.
constexpr int16_t kUnknown = kReservedWords;
constexpr int16_t kInputEnd = kUnknown + 1;
constexpr int16_t kGoalEnd = kInputEnd + 1;
constexpr int16_t kFirstFieldEnd = kGoalEnd + 1;  ///< Of the span's five fields, all but the last have one.
constexpr int16_t kFirstAct = kFirstFieldEnd + 4;
constexpr int16_t kFirstPlainWord = kFirstAct + kUserActs;

/// The word for each slot of a goal.
struct SlotWords {
  int16_t values[kValueSlots] = {};
  int16_t requests[kMaxRequestSlots] = {};

  /// Constraints, second choice, requests, booking and second booking.
  [[nodiscard]] THRONG_HD ShortList of(const GoalOutline& goal) const {
    ShortList list;
    const auto add = [&](const int16_t* words, uint32_t slots) {
      for (; slots != 0 && list.count + 1 < kLongestSpan; slots &= slots - 1)
        list.push(words[lowest_bit(slots)]);
    };
    add(values, goal.first & kSearchSlots);
    add(values, goal.second & kSearchSlots);
    add(requests, goal.requests);
    add(values, goal.first & ~kSearchSlots);
    add(values, goal.second & ~kSearchSlots);
    list.push(kGoalEnd);
    return list;
  }
};

/// How the act head reads its own last turn.
THRONG_HD LongList act_words(UserAct act) {
  LongList list;
  list.push(kFirstAct + index_of(act));
  list.push(kSentenceEnd);
  return list;
}

/// The user's last turn and then the system's, or as much of their end as fits.
THRONG_HD LongList input_words(const LongList& own, const LongList& system) {
  LongList list;
  const int excess = own.count + system.count - kLongestSentence;
  for (int i = excess > 0 ? excess : 0; i < own.count; ++i) list.push(own.words[i]);
  for (const int16_t word : system) list.push(word);
  return list;
}

struct LaneMemory {
  ShortList span;
  LongList sentence;
};

/// One call of a user. The arrays are in device memory.
struct Script {
  TaskShape task;
  SlotWords slots;
  Head head = Head::kAct;
  bool hears_own_act = true;                   ///< If not, the act head takes its last act for `kAskInfo`.
  const LongList* system_sentences = nullptr;  ///< By `TaskShape::sentence_of`.
  LaneMemory* lanes = nullptr;

  int count = 0;
  const UserRequest* requests = nullptr;
  Prompt* prompts = nullptr;
  Answer* answers = nullptr;
  UserReply* replies = nullptr;  ///< Written for the act head.
  uint64_t* hashes = nullptr;    ///< Written for the sentence head: one of each sentence's words.

  THRONG_HD void ask(int index) const {
    const UserRequest& request = requests[index];
    LaneMemory memory;
    if (request.system.act != SystemAct::kStart) {
      memory = lanes[request.lane];
      if (head == Head::kAct)
        memory.sentence = act_words(hears_own_act ? request.previous.act : UserAct::kAskInfo);
    }
    const LongList system = system_sentences[task.sentence_of(request.system)];
    prompts[index] = {request.noise, memory.span, input_words(memory.sentence, system),
                      slots.of(request.goal)};
  }

  THRONG_HD void reply(int index) const {
    const Answer answer = answers[index];
    lanes[requests[index].lane] = {answer.span, answer.sentence};
    if (head == Head::kAct) {
      replies[index] = {.act = static_cast<UserAct>(answer.act)};
      return;
    }
    RandomKey hash{};
    for (const int16_t word : answer.sentence) hash = hash.at(word);
    hashes[index] = hash.bits;
  }
};

}  // namespace sequicity

class SequicityOps {
 public:
  virtual ~SequicityOps() = default;

  virtual std::unique_ptr<sequicity::Engine> load(const sequicity::Frozen& network) = 0;
  /// Each calls the script's function of the same name for all its requests.
  virtual void ask(const sequicity::Script& script) = 0;
  virtual void reply(const sequicity::Script& script) = 0;
};

}  // namespace throng
