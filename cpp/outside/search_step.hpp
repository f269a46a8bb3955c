// A caller's policy as one more parking point of the search-and-book roll-out.
#pragma once

#include "outside/step.hpp"
#include "rl/rollout.hpp"

namespace throng::outside {

/// What an environment keeps from one dialogue to the next.
struct Seat {
  /// So many dialogues in a row that end before the system has spoken are a fault.
  static constexpr int kMostFalseStarts = 64;

  uint32_t dialogues = 0;
  int32_t false_starts = 0;
};

struct SearchStep {
  Step step;
  Rollout play;  ///< Of one run. With `per_user` it is a test, whose environments never restart.
  Seat* seats = nullptr;
};

/// Takes one environment from its action to its next observation, over as many passes as networks need.
class Stepper {
 public:
  THRONG_HD Stepper(const SearchStep& job, int index)
      : job_(job), index_(index), player_(job.play, 0, index) {}

  THRONG_HD void run() {
    if (job_.play.resume ? !player_.begin() : !take_action()) return;
    State state;
    while (!player_.observe(state)) {
      if (job_.play.tickets[index_].place != kNotWaiting || !user_has_left()) return;
    }
    job_.seats[index_].false_starts = 0;
    wait_for_policy(state);
  }

 private:
  [[nodiscard]] THRONG_HD Dialogue& dialogue() { return player_.episode_.dialogue; }
  [[nodiscard]] THRONG_HD Outcome& outcome() { return player_.episode_.outcome; }

  /// This and the next three return whether there is a user to hear.
  THRONG_HD bool take_action() {
    if (job_.step.resets()) {
      job_.seats[index_] = {};
      return open();
    }
    player_.episode_ = job_.play.parked[index_];
    if (outcome().ending != Ending::kNotYet) return job_.step.restart == Restart::kNever ? close(0) : open();
    const int chosen = job_.step.actions.at(index_, kActions);
    if (chosen < 0) atomic_raise(&job_.step.faults->bad_action, index_ + 1);
    // No mask allows a goodbye and no judge accepts one, so it stands for any action that is not allowed.
    const bool allowed = chosen >= 0 && has_bit(dialogue().tracker().allowed(job_.play.task), chosen);
    const Action action = allowed ? static_cast<Action>(chosen) : Action::kGoodbye;
    outcome().add(dialogue().tracker().heard(), action);
    const Ending ending = dialogue().act(job_.play.task, action, false);
    const float reward = job_.play.plans->reward(dialogue(), ending);
    if (ending == Ending::kNotYet) {
      job_.step.out.report(index_, outcome().user, reward);
      return true;
    }
    player_.finish(ending);
    return close(reward);
  }

  THRONG_HD bool user_has_left() {
    if (outcome().turns > 0 || job_.step.restart == Restart::kNever)
      return close(job_.play.plans->final_reward(outcome().ending, outcome().strict));
    // The policy never saw this dialogue, so another takes its place.
    if (++job_.seats[index_].false_starts < Seat::kMostFalseStarts)
      return open(!job_.step.out.terminated[index_]);
    atomic_raise(&job_.step.faults->mute_user, index_ + 1);
    return false;
  }

  THRONG_HD bool close(float reward) {
    job_.step.out.report(index_, outcome().user, reward, true, outcome().ending == Ending::kSuccess,
                         outcome().strict);
    if (job_.step.restart == Restart::kSameStep) return open(false);
    State state;
    build_state(job_.play.task, dialogue().tracker(), Utterance{}, state);
    wait_for_policy(state);
    return false;
  }

  THRONG_HD bool open(bool reports = true) {
    player_.episode_ = {};
    if (job_.play.per_user > 0) {
      player_.start();
    } else {
      const RunPlan& plan = *job_.play.plans;
      const RandomKey key = episode_key(plan.seed, Stream::kTraining, job_.seats[index_].dialogues++, index_);
      player_.start_with(player_.draw_user(plan, key), key);
    }
    if (reports) job_.step.out.report(index_, outcome().user, 0);
    return true;
  }

  THRONG_HD void wait_for_policy(const State& state) {
    const TaskView& task = job_.play.task;
    job_.play.parked[index_] = player_.episode_;
    job_.play.tickets[index_] = {};
    float* const row = job_.step.out.observations + static_cast<size_t>(index_) * task.state_width();
    // The first feature is the hidden bias.
    for (int i = 1; i < state.size; ++i)
      row[state.features[i].row() - kFirstInputRow] += static_cast<float>(state.features[i].count());
    const uint32_t allowed = dialogue().tracker().allowed(task);
    for (int action = 0; action < kActions; ++action)
      job_.step.out.masks[static_cast<size_t>(index_) * kActions + action] = has_bit(allowed, action);
  }

  const SearchStep& job_;
  int index_;
  Player player_;
};

}  // namespace throng::outside
