// Playing episodes for a population. An episode runs until it needs a network (the classifier, or a user's)
// for something new, parks, and goes on when the same roll-out is submitted again with `resume`.
#pragma once

#include "rl/act_cache.hpp"
#include "rl/objective.hpp"
#include "rl/reply_cache.hpp"

namespace throng {

namespace outside {
class Stepper;  // outside/search_step.hpp
}

constexpr int kMaxUsers = 16;

/// The first part of a random address after the seed. Training, tests and the final test share no draws.
enum class Stream : uint8_t { kWeights, kTraining, kReplay, kTest, kFinalTest };

enum class Chooser : uint8_t { kSample, kEpsilonGreedy, kGreedy, kRule, kRandom };

/// How a run trains until its next test.
struct RunPlan {
  uint64_t seed = 0;
  float cumulative[kMaxUsers] = {};  ///< The chance of drawing this user or an earlier one.
  float epsilon = 0;                 ///< Its value at episode `epsilon_since`, from where it falls to zero.
  uint32_t epsilon_since = 0;
  uint32_t untested = 0;  ///< One bit for each of the cast that the run's tests leave out, bar the final one.
  bool shaped_reward = false;
  /// For a success that is not strict, with a user whose own judge ignores the goal.
  float hollow_reward = 1;

  /// `shares` add up to 1.
  void set_shares(const std::vector<double>& shares) {
    // Summed from the end, so that users past the last one in use have no chance at all.
    double later = 0;
    for (auto user = std::ssize(shares) - 1; user >= 0; --user) {
      cumulative[user] = static_cast<float>(1 - later);
      later += shares[user];
    }
    for (int user = 0; shares[user] == 0; ++user) cumulative[user] = 0;
  }

  /// The last reward of a dialogue with a user whose judge ignores the goal.
  [[nodiscard]] THRONG_HD float final_reward(Ending ending, bool strict) const {
    if (ending != Ending::kSuccess) return -1;
    return strict ? 1 : hollow_reward;
  }
  /// For the system turn just made. Only agenda users, who have replied by now, give the shaped reward.
  /// Others may have no pair rule, and a policy would be paid for stalling.
  [[nodiscard]] THRONG_HD float reward(const Dialogue& dialogue, Ending ending) const {
    return reward_for(ending, dialogue.tracker().turn().act, shaped_reward && !dialogue.awaits_reply());
  }
};

/// All that is needed to play an episode again without the policy or the classifier.
struct Outcome {
  uint32_t episode = 0;
  uint8_t user = 0;  ///< A position in `Cast::users`.
  uint8_t turns = 0;
  Ending ending = Ending::kNotYet;
  bool strict = false;
  uint8_t moves[kMaxTurns] = {};  ///< For each turn, the act heard and the action taken.

  THRONG_HD void add(UserAct heard, Action action) {
    moves[turns++] = static_cast<uint8_t>(index_of(heard) << 4 | index_of(action));
  }
  [[nodiscard]] THRONG_HD UserAct heard(int turn) const { return static_cast<UserAct>(moves[turn] >> 4); }
  [[nodiscard]] THRONG_HD Action action(int turn) const { return static_cast<Action>(moves[turn] & 15); }
};

/// What the network of an episode's user replied, which completes the `Outcome`.
struct Replies {
  int32_t packed[kMaxTurns + 1] = {};

  THRONG_HD void set(int turn, const UserReply& reply) {
    packed[turn] = (reply.sentence + 1) << 4 | (reply.parsed ? 0 : 8) | index_of(reply.act);
  }
  [[nodiscard]] THRONG_HD UserReply at(int turn) const {
    return {(packed[turn] >> 4) - 1, kNone, static_cast<UserAct>(packed[turn] & 7), (packed[turn] & 8) == 0};
  }
};

struct Tally {
  uint32_t dialogues = 0;
  uint32_t successes = 0;
  uint32_t strict_successes = 0;
  uint32_t turns = 0;
  uint32_t failures[kEndings] = {};  ///< By `Ending`.
};

struct Episode {
  Dialogue dialogue;
  Outcome outcome;
};

/// What a parked episode waits for.
struct Ticket {
  int32_t place = kNotWaiting;
  int32_t model = kNone;  ///< `kNone` for the classifier.
};

/// The users that take part, as positions among the task's.
struct Cast {
  int size = 0;
  int users[kMaxUsers] = {};
};

/// The turns that a run learns from next.
struct Batch {
  Step* steps = nullptr;     ///< [run][capacity][kMaxTurns]
  uint8_t* turns = nullptr;  ///< [run][capacity]; zero where there is no episode.
  int capacity = 0;

  [[nodiscard]] THRONG_HD size_t slot(int run, int index) const {
    return static_cast<size_t>(run) * capacity + index;
  }
  [[nodiscard]] THRONG_HD Step* episode(int run, int index) const {
    return steps + slot(run, index) * kMaxTurns;
  }
};

THRONG_HD RandomKey episode_key(uint64_t seed, Stream stream, uint32_t round, uint32_t episode) {
  return RandomKey::from_seed(seed).at(stream).at(round).at(episode);
}

/// Episodes `first` to `first + count - 1` of every run.
struct Rollout {
  TaskView task{};
  Cast cast;
  int runs = 0;
  const RunPlan* plans = nullptr;
  const float* weights = nullptr;  ///< [run][policy]; null for the rule and random policies.
  Chooser chooser = Chooser::kGreedy;
  float epsilon_span = 1;  ///< Episodes over which epsilon falls to zero.

  Stream stream = Stream::kTraining;
  uint32_t round = 0;
  uint32_t first = 0;
  int count = 0;
  /// In a test, each user in turn plays this many episodes, on the same goals. Zero draws users by the plan.
  uint32_t per_user = 0;

  Tally* tallies = nullptr;     ///< [run][user], added to.
  Batch batch{};                ///< Filled unless its `steps` are null.
  Outcome* outcomes = nullptr;  ///< [run][outcome_stride] by episode number, unless null.
  Replies* replies = nullptr;   ///< Likewise.
  size_t outcome_stride = 0;

  ActCache cache{};
  ReplyCache reply_cache{};
  uint32_t served = 0;        ///< One bit for each model that has answered its queue since the last pass.
  Episode* parked = nullptr;  ///< [run][count]
  Ticket* tickets = nullptr;  ///< [run][count]
  bool resume = false;
};

/// Drives one episode of a roll-out. The backend computes the policy's outputs between `observe` and `act`.
class Player {
 public:
  THRONG_HD Player(const Rollout& job, int run, int index) : job_(job), run_(run), index_(index) {}

  /// Starts or resumes the episode. False if it has finished, or must wait on.
  THRONG_HD bool begin() {
    if (job_.resume) {
      ticket_ = job_.tickets[lane()];
      if (ticket_.place == kNotWaiting || (ticket_.model != kNone && !has_bit(job_.served, ticket_.model)))
        return false;
      episode_ = job_.parked[lane()];
      return true;
    }
    return start();
  }

  /// Hears the user and builds the policy's input. False if the episode has parked or ended.
  THRONG_HD bool observe(State& state) {
    Dialogue& dialogue = episode_.dialogue;
    if (dialogue.awaits_reply() && !get_reply()) return false;
    Reading reading;
    dialogue.read(job_.task, reading);
    UserAct predicted = UserAct::kInformType;
    // Without a cache every utterance goes through the classifier, as in the published system.
    const bool classify = dialogue.tracker().trusts_classifier() || job_.cache.table.capacity == 0;
    if (classify && !job_.cache.look_up(job_.task, reading.text, ticket_.place, predicted)) {
      park(kNone);
      return false;
    }
    dialogue.hear(predicted, reading);
    build_state(job_.task, dialogue.tracker(), reading.text, state);
    return true;
  }

  /// Takes an action. False if the episode has ended.
  THRONG_HD bool act(const State& state, const float* outputs) {
    Dialogue& dialogue = episode_.dialogue;
    const int turn = dialogue.turns();
    Decision decision = decide(outputs);
    episode_.outcome.add(dialogue.tracker().heard(), static_cast<Action>(decision.action));
    const Ending ending =
        dialogue.act(job_.task, static_cast<Action>(decision.action), job_.chooser == Chooser::kRule);
    if (job_.batch.steps != nullptr) {
      Step& step = job_.batch.episode(run_, index_)[turn];
      decision.reward = job_.plans[run_].reward(dialogue, ending);
      step.decision = decision;
      step.state.size = state.size;
      for (int i = 0; i < state.size; ++i) step.state.features[i] = state.features[i];
    }
    if (ending != Ending::kNotYet) finish(ending);
    return ending == Ending::kNotYet;
  }

 private:
  friend class outside::Stepper;

  [[nodiscard]] THRONG_HD size_t lane() const { return static_cast<size_t>(run_) * job_.count + index_; }

  [[nodiscard]] THRONG_HD size_t record() const { return run_ * job_.outcome_stride + job_.first + index_; }

  THRONG_HD bool start() {
    const RunPlan& plan = job_.plans[run_];
    const uint32_t number = job_.first + index_;
    episode_.outcome.episode = job_.per_user > 0 ? number % job_.per_user : number;
    const RandomKey key = episode_key(plan.seed, job_.stream, job_.round, episode_.outcome.episode);
    const int user = job_.per_user > 0 ? static_cast<int>(number / job_.per_user) : draw_user(plan, key);
    if (job_.stream == Stream::kTest && has_bit(plan.untested, user)) {
      job_.tickets[lane()] = {};
      return false;
    }
    start_with(user, key);
    return true;
  }

  THRONG_HD void start_with(int user, RandomKey key) {
    episode_.outcome.user = static_cast<uint8_t>(user);
    episode_.dialogue.start(job_.task, job_.cast.users[user], key);
  }

  THRONG_HD void park(int model) {
    job_.parked[lane()] = episode_;
    job_.tickets[lane()] = {ticket_.place, model};
  }

  /// False if the episode has parked or ended.
  THRONG_HD bool get_reply() {
    Dialogue& dialogue = episode_.dialogue;
    const int model = job_.task.wordings[dialogue.speaker()].model;
    UserRequest request = dialogue.request(job_.task);
    request.lane = static_cast<int32_t>(lane());
    UserReply reply;
    if (!job_.reply_cache.look_up(job_.task, model, request, ticket_.place, reply)) {
      park(model);
      return false;
    }
    if (job_.replies != nullptr) job_.replies[record()].set(dialogue.turns(), reply);
    const Ending ending = dialogue.take_reply(job_.task, reply);
    if (ending == Ending::kNotYet) return true;
    if (job_.batch.steps != nullptr && dialogue.turns() > 0)
      job_.batch.episode(run_, index_)[dialogue.turns() - 1].decision.reward =
          job_.plans[run_].final_reward(ending, dialogue.strictly_successful());
    finish(ending);
    return false;
  }

  [[nodiscard]] THRONG_HD int draw_user(const RunPlan& plan, RandomKey episode) const {
    const float draw = episode.at(0).at(Draw::kUser).uniform();
    int user = 0;
    while (user < job_.cast.size - 1 && draw >= plan.cumulative[user]) ++user;
    return user;
  }

  [[nodiscard]] THRONG_HD float epsilon() const {
    const RunPlan& plan = job_.plans[run_];
    return plan.epsilon * (1 - static_cast<float>(job_.first - plan.epsilon_since) / job_.epsilon_span);
  }

  [[nodiscard]] THRONG_HD Decision decide(const float* outputs) const {
    const Tracker& tracker = episode_.dialogue.tracker();
    const RandomKey key = episode_.dialogue.turn_key();
    const uint32_t allowed = tracker.allowed(job_.task);
    Decision decision{};
    int action = 0;
    if (job_.chooser == Chooser::kRule) {
      action = index_of(tracker.rule_action(job_.task));
    } else if (job_.chooser == Chooser::kSample) {
      const ActionDistribution policy(outputs, allowed);
      action = policy.sample(allowed, key.at(Draw::kAction).uniform());
      decision.log_probability = policy.log_probability_of(action);
      decision.value = outputs[kValueOutput];
    } else if (job_.chooser == Chooser::kRandom ||
               (job_.chooser == Chooser::kEpsilonGreedy && key.at(Draw::kExplore).uniform() < epsilon())) {
      action = nth_bit(allowed, key.at(Draw::kAction).below(count_bits(allowed)));
    } else {
      action = best_action(outputs, allowed);
    }
    decision.action = static_cast<uint8_t>(action);
    decision.allowed = static_cast<uint8_t>(allowed);
    return decision;
  }

  THRONG_HD void finish(Ending ending) {
    Outcome& outcome = episode_.outcome;
    outcome.ending = ending;
    outcome.strict = episode_.dialogue.strictly_successful();
    job_.tickets[lane()] = {};
    if (job_.batch.steps != nullptr) job_.batch.turns[job_.batch.slot(run_, index_)] = outcome.turns;
    if (job_.outcomes != nullptr) job_.outcomes[record()] = outcome;
    Tally& tally = job_.tallies[run_ * job_.cast.size + outcome.user];
    atomic_add(&tally.dialogues, 1);
    atomic_add(&tally.turns, outcome.turns);
    atomic_add(ending == Ending::kSuccess ? &tally.successes : &tally.failures[index_of(ending)], 1);
    if (outcome.strict) atomic_add(&tally.strict_successes, 1);
  }

  const Rollout& job_;
  int run_;
  int index_;
  Ticket ticket_;
  Episode episode_;
};

}  // namespace throng
