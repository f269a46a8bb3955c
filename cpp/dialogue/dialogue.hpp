// One dialogue between a user and the system, as plain data that can be put aside between any two calls.
// A turn is `read`, `hear` and `act`; the classifier answers before `hear`, and the policy before `act`.
#pragma once

#include "dialogue/agenda.hpp"
#include "dialogue/strict_judge.hpp"
#include "dialogue/tracker.hpp"

namespace throng {

enum class Ending : uint8_t { kNotYet, kSuccess, kUnsatisfied, kWrongAnswer, kOutOfTurns };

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
    goal_ = turn_key().at(Draw::kGoal).below(task.goal_count);
    user_.start(task.goals[goal_], turn_key());
    choose_words(task);
  }

  THRONG_HD void read(const TaskView& task, Reading& reading) const {
    speak(task, message_, user_.wishes(), reading.text);
    reading.mentions = Extractor(task, reading.text).run();
  }

  THRONG_HD void hear(UserAct predicted, const Reading& reading) {
    tracker_.hear(predicted, reading.mentions, reading.text.request_cues);
  }

  /// The system acts, and the user replies unless the act breaks the pair rule.
  THRONG_HD Ending act(const TaskView& task, Action action, bool by_rule) {
    tracker_.act(task, action, by_rule, turn_key());
    ++turns_;
    const SystemTurn& system = tracker_.turn();
    if (!answers(system.act, user_.turn().act)) return Ending::kWrongAnswer;
    strict_.observe(task, user_.wishes(), system, tracker_.latest());
    user_.hear(task, task.goals[goal_], system, tracker_.shown(), turn_key());
    choose_words(task);
    if (user_.turn().act == UserAct::kGoodbye)
      return user_.satisfied() ? Ending::kSuccess : Ending::kUnsatisfied;
    return turns_ == task.max_turns ? Ending::kOutOfTurns : Ending::kNotYet;
  }

  [[nodiscard]] THRONG_HD bool strictly_successful(const TaskView& task) const {
    return user_.turn().act == UserAct::kGoodbye && strict_.satisfied(task, user_.wishes());
  }

  [[nodiscard]] THRONG_HD RandomKey turn_key() const { return key_.at(turns_); }
  [[nodiscard]] THRONG_HD int turns() const { return turns_; }
  [[nodiscard]] THRONG_HD int goal() const { return goal_; }
  [[nodiscard]] THRONG_HD Message message() const { return message_; }
  [[nodiscard]] THRONG_HD const AgendaUser& user() const { return user_; }
  [[nodiscard]] THRONG_HD const Tracker& tracker() const { return tracker_; }

 private:
  THRONG_HD void choose_words(const TaskView& task) {
    message_ = choose_message(task, speaker_, tracker_.turn(), user_.turn(), user_.wishes(),
                              turn_key().at(Draw::kSentence));
  }

  RandomKey key_{};
  Message message_;
  Tracker tracker_;
  AgendaUser user_;
  StrictJudge strict_;
  int32_t goal_ = 0;
  uint8_t speaker_ = 0;
  uint8_t turns_ = 0;
};

}  // namespace throng
