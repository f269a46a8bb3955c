// A user, a tracker and an evaluator, joined. A dialogue is plain data that waits for the system's next
// utterance, so anything can supply that: a rule in the same kernel, or a network between two launches.
#pragma once

#include "multidomain/evaluator.hpp"
#include "multidomain/user.hpp"

namespace throng::multidomain {

enum class Purpose : uint8_t { kGoal, kAgenda, kUser, kSystem, kTaxi, kUserWords, kSystemWords, kCasting };

struct alignas(16) Dialogue {
  RandomKey key;
  User user;
  Belief belief;
  Evaluator evaluator;
  UserUtterance said;  ///< What the user said last.

  /// Dialogue `index` of the series `series`. Its goal depends on those two alone.
  THRONG_HD void start(const Tables& tables, const GoalSource& goals, const Temper& temper, RandomKey series,
                       uint64_t index) {
    key = series.at(index);
    make_goal(tables, goals, index, key.at(Purpose::kGoal), user.goal);
    open(tables, temper);
  }

  /// Has the user speak first, given `key` and `user.goal`.
  THRONG_RULE void open(const Tables& tables, const Temper& temper) {
    user.temper = temper;
    user.start(key.at(Purpose::kAgenda));
    belief.start(tables);
    evaluator.start();
    SystemUtterance silence;
    exchange(tables, silence);
  }

  /// The system says something, and the user answers. The dialogue must not be over.
  THRONG_RULE void exchange(const Tables& tables, const SystemUtterance& system) {
    evaluator.hear_system(tables, system, belief);
    belief.hear_system(tables, system);
    UserTurn(tables, user, turn_key(Purpose::kUser)).answer(system, said);
    evaluator.hear_user(said);
    belief.hear_user(tables, said);
  }

  [[nodiscard]] THRONG_HD bool over() const { return user.has_left(); }
  [[nodiscard]] THRONG_HD RandomKey turn_key(Purpose purpose) const {
    return key.at(purpose).at(user.utterances);
  }
  [[nodiscard]] THRONG_HD Value value_in(const Tables& tables, Domain domain, int row, Slot slot) const {
    return multidomain::value_in(tables, domain, row, slot, key.at(Purpose::kTaxi));
  }
  [[nodiscard]] THRONG_HD Verdict verdict(const Tables& tables) const {
    Verdict result = evaluator.judge(tables, user.goal, belief);
    result.exchanges = user.utterances;
    return result;
  }
};

}  // namespace throng::multidomain
