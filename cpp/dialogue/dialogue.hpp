// One dialogue between a user and the system, as plain data that can be put aside between any two calls.
// A turn is `read`, `hear` and `act`; the classifier answers before `hear`, and the policy before `act`.
// A user with a network speaks only through `take_reply`, which is due whenever `awaits_reply` holds.
#pragma once

#include "dialogue/model_user.hpp"
#include "dialogue/strict_judge.hpp"
#include "dialogue/text_judge.hpp"
#include "dialogue/tracker.hpp"

namespace throng {

enum class Ending : uint8_t { kNotYet, kSuccess, kUnsatisfied, kWrongAnswer, kOutOfTurns, kUnparsable };
constexpr int kEndings = 6;
constexpr std::array<const char*, kEndings> kEndingNames = {"not_yet",      "success",      "unsatisfied",
                                                            "wrong_answer", "out_of_turns", "unparsable"};

/// The user's latest utterance after slot extraction.
struct Reading {
  Utterance text;
  Mentions mentions;
};

class Dialogue {
 public:
  /// The goal and all later draws depend on `key` alone.
  THRONG_HD void start(const TaskView& task, int user, RandomKey key) {
    key_ = key;
    speaker_ = static_cast<uint8_t>(user);
    mind_ = task.wordings[user].mind;
    goal_ = turn_key().at(Draw::kGoal).below(task.goal_count);
    awaits_reply_ = mind_ != Mind::kAgenda;
    if (awaits_reply_) return model_user_.start(task.goals[goal_]);
    user_.start(task.goals[goal_], turn_key());
    choose_words(task);
  }

  THRONG_HD void read(const TaskView& task, Reading& reading) const {
    speak(task, message_, wishes(), reading.text);
    reading.mentions = Extractor(task, reading.text).run();
  }

  THRONG_HD void hear(UserAct predicted, const Reading& reading) {
    if (mind_ != Mind::kAgenda) {
      judge_.listen(mind_, model_user_.turn(), model_user_.wishes(), reading.mentions, manner_);
      if (has_manner(manner_, Manner::kOneWord)) predicted = UserAct::kGoodbye;
    }
    tracker_.hear(predicted, reading.mentions, reading.text.request_cues);
  }

  /// The system acts. Unless that breaks the pair rule, an agenda user replies.
  THRONG_HD Ending act(const TaskView& task, Action action, bool by_rule) {
    tracker_.act(task, action, by_rule, turn_key());
    ++turns_;
    const SystemTurn& system = tracker_.turn();
    const bool paired = is_one_of(mind_, Mind::kAgenda, Mind::kActsAndSentences);
    if (paired && !answers(system.act, turn().act)) return Ending::kWrongAnswer;
    strict_.observe(task, wishes(), system, tracker_.latest());
    if (mind_ != Mind::kAgenda) {
      judge_.mark(task, mind_, system, tracker_.shown());
      awaits_reply_ = true;
      return Ending::kNotYet;
    }
    user_.hear(task, task.goals[goal_], system, tracker_.shown(), turn_key());
    choose_words(task);
    if (user_.turn().act != UserAct::kGoodbye)
      return turns_ == task.max_turns ? Ending::kOutOfTurns : Ending::kNotYet;
    strictly_successful_ = strict_.satisfied(task, wishes());
    return user_.satisfied() ? Ending::kSuccess : Ending::kUnsatisfied;
  }

  [[nodiscard]] THRONG_HD bool awaits_reply() const { return awaits_reply_; }

  /// All but the lane.
  [[nodiscard]] THRONG_HD UserRequest request(const TaskView& task) const {
    UserRequest request{turn_key().at(Draw::kNoise),
                        0,
                        GoalOutline::of(task.goals[goal_]),
                        tracker_.turn(),
                        {message_.sentence, memory_, model_user_.turn().act}};
    const uint32_t filled = turns_ > 0 ? task.sentences[message_.sentence].slots : 0;
    for (int slot = 0; slot < kValueSlots; ++slot)
      request.values[slot] = has_bit(filled, slot) ? model_user_.wishes().values[slot] : kNoValue;
    return request;
  }

  THRONG_HD Ending take_reply(const TaskView& task, const UserReply& reply) {
    awaits_reply_ = false;
    if (!reply.parsed) return Ending::kUnparsable;
    // Parting words may hold placeholders, and filling them must not move the goal that is judged.
    const bool served = strict_.satisfied(task, wishes());
    say(task, reply);
    if (turns_ == 0) return Ending::kNotYet;
    const bool gives_up =
        tracker_.turn().act == SystemAct::kNoMatch && (task.goals[goal_].second_slots & kSearchSlots) == 0;
    const bool leaves = gives_up || has_manner(manner_, Manner::kFarewell);
    if (!leaves && turns_ <= task.max_turns && turns_ < kMaxTurns) return Ending::kNotYet;
    strictly_successful_ = leaves && served;
    return judge_.faulted() ? Ending::kUnsatisfied : Ending::kSuccess;
  }

  [[nodiscard]] THRONG_HD bool strictly_successful() const { return strictly_successful_; }
  /// Whether the user's own judge has found fault with a system turn.
  [[nodiscard]] THRONG_HD bool faulted() const { return user_.faulted() || judge_.faulted(); }

  [[nodiscard]] THRONG_HD RandomKey turn_key() const { return key_.at(turns_); }
  [[nodiscard]] THRONG_HD int turns() const { return turns_; }
  [[nodiscard]] THRONG_HD int goal() const { return goal_; }
  [[nodiscard]] THRONG_HD int speaker() const { return speaker_; }
  [[nodiscard]] THRONG_HD Message message() const { return message_; }
  [[nodiscard]] THRONG_HD const Tracker& tracker() const { return tracker_; }
  /// The user's last turn.
  [[nodiscard]] THRONG_HD const UserTurn& turn() const {
    return mind_ == Mind::kAgenda ? user_.turn() : model_user_.turn();
  }
  [[nodiscard]] THRONG_HD const Wishes& wishes() const {
    return mind_ == Mind::kAgenda ? user_.wishes() : model_user_.wishes();
  }

 private:
  THRONG_HD void choose_words(const TaskView& task) {
    message_ =
        choose_message(task, speaker_, tracker_.turn(), turn(), wishes(), turn_key().at(Draw::kSentence));
  }

  THRONG_HD void say(const TaskView& task, const UserReply& reply) {
    const Wording& wording = task.wordings[speaker_];
    const Goal& goal = task.goals[goal_];
    memory_ = reply.memory;
    if (mind_ == Mind::kActs) {
      model_user_.say_act(task, goal, reply.act, tracker_.turn(), tracker_.shown().count > 0, turn_key());
      choose_words(task);
      if (turn().act == UserAct::kInformType && turn().slots == 0) message_ = {wording.no_preference};
    } else {
      message_ = {reply.sentence};
      const UserAct act = mind_ == Mind::kSentences ? UserAct::kInformType : reply.act;
      model_user_.say_sentence(task, goal, act, task.sentences[reply.sentence].slots, wording.second_choice,
                               tracker_.turn(), turn_key());
    }
    manner_ = task.sentences[message_.sentence].manner;
  }

  RandomKey key_{};
  Message message_;
  Tracker tracker_;
  AgendaUser user_;
  StrictJudge strict_;
  ModelUser model_user_;
  TextJudge judge_;
  int32_t memory_ = kNone;
  int32_t goal_ = 0;
  uint8_t speaker_ = 0;
  uint8_t turns_ = 0;
  uint8_t manner_ = 0;
  Mind mind_ = Mind::kAgenda;
  bool awaits_reply_ = false;
  bool strictly_successful_ = false;
};

}  // namespace throng
