// Many dialogues at once. Each job says what is to be done for one of them; a backend does that for all.
#pragma once

#include "multidomain/systems.hpp"
#include "multidomain/wording.hpp"
#include "rl/gain.hpp"

namespace throng::multidomain {

/// Whole dialogues with a scripted system.
struct ScriptedPlay {
  const Tables* tables;
  GoalSource goals;
  Temper temper;
  Script script;
  RandomKey series;
  uint64_t first;
  int count;
  Verdict* verdicts;

  THRONG_HD void play(int index) const {
    Dialogue dialogue;
    SystemUtterance reply;
    dialogue.start(*tables, goals, temper, series, first + index);
    while (!dialogue.over()) {
      ScriptedTurn(*tables, dialogue, reply).answer(script);
      dialogue.exchange(*tables, reply);
    }
    verdicts[index] = dialogue.verdict(*tables);
  }
};

/// A place in a batch, whose dialogue waits between launches for what a network says.
struct Lane {
  Dialogue dialogue;
  Features features;
  int32_t user;
  RandomKey series;
  uint64_t index;
  int32_t faults;  ///< The unasked slots and malformed values that rewards have counted so far.
  bool finished;   ///< Its test dialogue has had its verdict.
};

constexpr int kMaxUsers = 32;

struct Cast {
  List<Temper, kMaxUsers> users;
  float shares[kMaxUsers];  ///< Of the training dialogues.

  [[nodiscard]] THRONG_HD int draw(RandomKey key) const {
    float left = key.uniform();
    int chosen = 0;
    for (int user = 0; user < users.size && left >= 0; ++user) {
      if (shares[user] > 0) chosen = user;
      left -= shares[user];
    }
    return chosen;
  }
};

struct Lanes {
  const Tables* tables;
  const Cast* cast;
  GoalSource goals;
  Encoding encoding;
  Lane* states;
  int count;
  /// In a test, each user has this many lanes, with the same goals, and a lane plays one dialogue. Zero is
  /// training: users are drawn by their shares, and a lane whose dialogue ends starts another.
  int per_user;

  THRONG_HD void start(Lane& lane, int position, RandomKey series, uint64_t first) const {
    lane.series = series;
    lane.index = first + (per_user == 0 ? position : position % per_user);
    lane.user = per_user == 0 ? 0 : position / per_user;
    open(lane);
  }

  THRONG_RULE void open(Lane& lane) const {
    if (per_user == 0) lane.user = cast->draw(lane.series.at(lane.index).at(Purpose::kCasting));
    lane.faults = 0;
    lane.finished = false;
    lane.dialogue.start(*tables, goals, cast->users[lane.user], lane.series, lane.index);
    lane.features = observe(*tables, lane.dialogue, {}, encoding);
  }
};

/// What a lane's system did in one turn, and what came of it.
struct Turn {
  Actions actions;
  Decision decision;
  bool ends;
};

struct Rewards {
  /// In place of the rest: at every turn, 40 while the dialogue is a success, else 5 while the domain in hand
  /// is served, else -1; all divided by 40. This pays for stalling.
  bool convlab = false;
  float success = 0;  ///< At the end; a failure costs as much.
  float strict = 0;   ///< More for a strict success.
  float turn = 0;     ///< The cost of each.
  float unasked = 0;  ///< The cost of each slot given that nobody asked for, and of each malformed value.
};

/// Counts of finished training dialogues with one user.
struct Tally {
  uint32_t dialogues;
  uint32_t successes;
};

/// One system utterance and the user's answer, in each lane that has not finished.
struct Exchange {
  Lanes lanes;
  Turn* turns;          ///< Their actions are what the system says, unless it is taught; the rest is written.
  bool taught = false;  ///< The rule system speaks, and its actions are written too.
  Rewards rewards = {};
  Tally* tallies = nullptr;     ///< In training, by user.
  Verdict* verdicts = nullptr;  ///< In a test, by lane.

  THRONG_HD void advance(Lane& lane, int position) const {
    const Tables& tables = *lanes.tables;
    Dialogue& dialogue = lane.dialogue;
    SystemUtterance utterance;
    Turn& turn = turns[position];
    // A corpus goal that wants nothing is over before the system has spoken.
    if (!dialogue.over()) {
      if (taught) {
        ScriptedTurn(tables, dialogue, utterance).answer(Script::kRule);
      } else {
        utter(tables, dialogue, turn.actions, lanes.encoding, utterance);
      }
      dialogue.exchange(tables, utterance);
    }
    if (taught) turn.actions = actions_of(tables, utterance);
    const Verdict verdict = dialogue.over() || rewards.convlab ? dialogue.verdict(tables) : Verdict{};
    turn.decision.reward = reward(lane, verdict);
    turn.ends = dialogue.over();
    if (dialogue.over() && lanes.per_user == 0) {
      atomic_add(&tallies[lane.user].dialogues, 1);
      if (verdict.success) atomic_add(&tallies[lane.user].successes, 1);
      lane.index += lanes.count;
      return lanes.open(lane);
    }
    lane.finished = dialogue.over();
    if (lane.finished) verdicts[position] = verdict;
    lane.features = observe(tables, dialogue, turn.actions, lanes.encoding);
  }

  [[nodiscard]] THRONG_HD float reward(Lane& lane, const Verdict& verdict) const {
    const Dialogue& dialogue = lane.dialogue;
    if (rewards.convlab) {
      if (verdict.success) return 1;
      return (dialogue.evaluator.topic_is_served(*lanes.tables, dialogue.user.goal) ? 5.0F : -1.0F) / 40;
    }
    const int before = lane.faults;
    lane.faults = dialogue.evaluator.unasked(dialogue.user.goal) + dialogue.evaluator.malformed();
    const float cost = rewards.turn + rewards.unasked * static_cast<float>(lane.faults - before);
    if (!dialogue.over()) return -cost;
    return (verdict.success ? rewards.success : -rewards.success) +
           (verdict.strict_success ? rewards.strict : 0) - cost;
  }
};

/// The users' last utterances as tokens, for a system that reads text.
struct Speech {
  Wording wording;
  const Lane* lanes;
  int count;
  int capacity;
  int32_t* tokens;   ///< [lane][capacity]
  int32_t* lengths;  ///< In full: a length above `capacity` means that tokens were left out.

  THRONG_HD void word(int index) const {
    const Dialogue& dialogue = lanes[index].dialogue;
    lengths[index] = Writer(wording, Speaker::kUser, dialogue.turn_key(Purpose::kUserWords),
                            tokens + static_cast<int64_t>(index) * capacity, capacity)
                         .write(dialogue.said.begin(), dialogue.said.size);
  }
};

}  // namespace throng::multidomain
