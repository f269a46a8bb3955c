// The authors' replay. A store holds outcomes, 20 bytes each, and states are rebuilt by playing them again.
#pragma once

#include "rl/rollout.hpp"

namespace throng {

struct ReplayStore {
  uint32_t size = 0;
  uint32_t due = 0;  ///< The multiple of the batch size reached in the last round, or zero.
};

struct Replay {
  TaskView task{};
  Cast cast;
  int runs = 0;
  const RunPlan* plans = nullptr;
  Batch batch;

  int stores_per_run = 0;  ///< One for all users, or one for each.
  size_t capacity = 0;
  const Outcome* outcomes = nullptr;  ///< [run][capacity], by episode number.
  const Replies* replies = nullptr;   ///< Likewise; null if no user has a network.
  uint32_t* members = nullptr;        ///< [run][store][capacity]: episode numbers.
  ReplayStore* stores = nullptr;      ///< [run][store]

  /// Files a round's episodes, at most a batch of them, and notes which stores are due for a step.
  THRONG_HD void file(int run, uint32_t first, int count) const {
    ReplayStore* own = stores + static_cast<size_t>(run) * stores_per_run;
    for (int store = 0; store < stores_per_run; ++store) own[store].due = 0;
    for (uint32_t episode = first; episode < first + count; ++episode) {
      const int store = stores_per_run > 1 ? outcomes[run * capacity + episode].user : 0;
      const uint32_t size = ++own[store].size;
      members_of(run, store)[size - 1] = episode;
      if (size % batch.capacity == 0) own[store].due = size;
    }
  }

  /// Fills slot `index` of the run's batch from its `pass`-th store that is due, or leaves the slot empty.
  THRONG_HD void rebuild(int run, int index, int pass) const {
    batch.turns[batch.slot(run, index)] = 0;
    for (int store = 0; store < stores_per_run; ++store) {
      const uint32_t size = stores[run * stores_per_run + store].due;
      if (size == 0 || pass-- > 0) continue;
      const uint32_t* episodes = members_of(run, store);
      const RandomKey key = episode_key(plans[run].seed, Stream::kReplay, 0, episodes[size - 1]);
      return play_again(run, index, run * capacity + episodes[permuted_index(key, index, size)]);
    }
  }

 private:
  [[nodiscard]] THRONG_HD uint32_t* members_of(int run, int store) const {
    return members + (static_cast<size_t>(run) * stores_per_run + store) * capacity;
  }

  THRONG_HD void play_again(int run, int index, size_t record) const {
    const Outcome& outcome = outcomes[record];
    Dialogue dialogue;
    dialogue.start(task, cast.users[outcome.user],
                   episode_key(plans[run].seed, Stream::kTraining, 0, outcome.episode));
    for (int turn = 0; turn < outcome.turns; ++turn) {
      Step& step = batch.episode(run, index)[turn];
      if (dialogue.awaits_reply()) dialogue.take_reply(task, replies[record].at(turn));
      Reading reading;
      dialogue.read(task, reading);
      dialogue.hear(outcome.heard(turn), reading);
      build_state(task, dialogue.tracker(), reading.text, step.state);
      Decision decision{};
      decision.action = static_cast<uint8_t>(outcome.action(turn));
      decision.allowed = static_cast<uint8_t>(dialogue.tracker().allowed(task));
      dialogue.act(task, outcome.action(turn), false);
      const Ending ending = turn + 1 < outcome.turns ? Ending::kNotYet : outcome.ending;
      decision.reward = plans[run].reward(dialogue, ending);
      if (dialogue.awaits_reply() && ending != Ending::kNotYet)
        decision.reward = plans[run].final_reward(ending, outcome.strict);
      step.decision = decision;
    }
    batch.turns[batch.slot(run, index)] = outcome.turns;
  }
};

}  // namespace throng
