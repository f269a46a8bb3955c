// Many talks at once. Each job says what is to be done for one of them; a backend does that for all. All
// pointers are in device memory.
#pragma once

#include "multidomain/lanes.hpp"
#include "nn/decode/request.hpp"
#include "ubar/online_talk.hpp"

namespace throng::ubar {

/// Who meets the model in each dialogue, and with what goal.
struct Casting {
  multidomain::Cast cast;
  multidomain::GoalSource goals;
  bool shuffles;
  RandomKey goal_order;
  RandomKey series;
  uint64_t first;
  int32_t per_user;  ///< Zero where users are drawn by their shares.

  /// Opens the dialogue at this position of the results, and returns its user.
  THRONG_HD int open(const multidomain::Tables& tables, int32_t position,
                     multidomain::Dialogue& dialogue) const {
    using namespace multidomain;
    const uint64_t index = first + (per_user == 0 ? position : position % per_user);
    dialogue.key = series.at(index);
    const int user = per_user == 0 ? cast.draw(dialogue.key.at(Purpose::kCasting)) : position / per_user;
    uint64_t goal = index;
    if (shuffles && goals.split != GoalSource::kGenerated) {
      const auto count = static_cast<uint32_t>(tables.splits[goals.split].count);
      goal = permuted_index(goal_order, static_cast<uint32_t>(index % count), count);
    }
    make_goal(tables, goals, goal, dialogue.key.at(Purpose::kGoal), dialogue.user.goal);
    dialogue.open(tables, cast.users[user]);
    return user;
  }
};

/// A dialogue in hand: where its talk is kept, and its position in the results.
struct Seat {
  int32_t lane;
  int32_t position;
};

/// How a dialogue stands.
struct Standing {
  multidomain::Verdict verdict;  ///< Once it is over.
  int32_t user;
  int32_t length;  ///< Of its conversation.
  bool over;
};

/// The dialogues that a job is about, a row for each.
struct Seating {
  Bridge bridge;
  Talk* talks;          ///< By lane.
  Standing* standings;  ///< By lane.
  const Seat* seats;
  int32_t count;

  THRONG_HD void report(const Talk& talk, Standing& standing) const {
    standing.over = talk.dialogue.over();
    standing.length = talk.history.length;
    if (standing.over) standing.verdict = talk.dialogue.verdict(*bridge.tables);
  }
};

/// Each user speaks first.
struct Opening {
  Seating seating;
  const Casting* casting;
  int32_t* histories;  ///< [lane][window]
  int32_t window;

  THRONG_HD void open(Talk& talk, int row) const {
    const Seat seat = seating.seats[row];
    Standing& standing = seating.standings[seat.lane];
    standing.user = casting->open(*seating.bridge.tables, seat.position, talk.dialogue);
    talk.history = {histories + static_cast<int64_t>(seat.lane) * window, window};
    talk.open(seating.bridge);
    seating.report(talk, standing);
  }
};

/// Writes the generator's batch.
struct Prompting {
  Seating seating;
  GenerationRequest pattern;  ///< All but the length and the key.
  GenerationRequest* requests;
  int32_t* tokens;  ///< [row][stride]
  int32_t stride;

  /// Does the share of worker number `worker` in a row.
  THRONG_HD void write(int row, int worker, int workers) const {
    const Talk& talk = seating.talks[seating.seats[row].lane];
    const History history = talk.history;
    const int length = history.length < history.capacity ? history.length : history.capacity;
    for (int at = worker; at < length; at += workers)
      tokens[static_cast<int64_t>(row) * stride + at] = history[at - length];
    if (worker != 0) return;
    requests[row] = pattern;
    requests[row].length = length;
    requests[row].key = talk.dialogue.turn_key(multidomain::Purpose::kSystem);
  }
};

/// Each user hears the reply in its row of the batch, and answers.
struct Answering {
  Seating seating;
  GenerationBatch batch;
  Hearing hearing;
  /// [row][1 + longest], or null: each reply's length and a copy of its tokens.
  int32_t* replies;
  int32_t longest;

  THRONG_HD void answer(Talk& talk, int row) const {
    const int prompt = batch.requests[row].length;
    const int32_t* const reply = batch.tokens + static_cast<int64_t>(row) * batch.stride + prompt;
    const int length = batch.results[row].length - prompt;
    if (replies != nullptr) {
      int32_t* const copy = replies + static_cast<int64_t>(row) * (1 + longest);
      copy[0] = length;
      for (int at = 0; at < length; ++at) copy[1 + at] = reply[at];
    }
    multidomain::SystemUtterance heard;
    talk.exchange(seating.bridge, reply, length, hearing, heard);
    seating.report(talk, seating.standings[seating.seats[row].lane]);
  }
};

class OnlineOps {
 public:
  virtual ~OnlineOps() = default;

  virtual void open(const Opening& job) = 0;
  virtual void prompt(const Prompting& job) = 0;
  virtual void answer(const Answering& job) = 0;
};

}  // namespace throng::ubar
