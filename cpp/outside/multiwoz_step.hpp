// A step of the multi-domain task with a caller's actions.
#pragma once

#include "multidomain/lanes.hpp"
#include "outside/step.hpp"

namespace throng::outside {

THRONG_HD bool quotes_a_row(multidomain::Tuple tuple) {
  using multidomain::Intent;
  const Intent intent = tuple.intent();
  return intent != Intent::kRequest && intent != Intent::kNoOffer && intent != Intent::kNoBook &&
         tuple.slot != multidomain::kNoSlot && tuple.slot != multidomain::kChoice;
}

/// False for the actions that would quote a row which the search does not have.
THRONG_RULE void mask_actions(const multidomain::Tables& tables, const multidomain::Belief& belief,
                              bool* mask) {
  using multidomain::Domain;
  int rows[multidomain::kRealDomains];
  for (int domain = 0; domain < multidomain::kRealDomains; ++domain) {
    rows[domain] = domain < multidomain::kSearchedDomains
                       ? belief.matches[domain]
                       : belief.rows(tables, static_cast<Domain>(domain)).count();
  }
  for (int index = 0; index < multidomain::kActions; ++index) {
    const multidomain::Action action = tables.actions[index];
    const Domain domain =
        action.tuple.domain() == multidomain::kBooking ? belief.topic : action.tuple.domain();
    mask[index] =
        !quotes_a_row(action.tuple) || (domain < multidomain::kRealDomains && action.rank < rows[domain]);
  }
}

struct MultiwozStep {
  Step step;
  multidomain::Lanes lanes;  ///< Without `per_user`: each dialogue draws its user.
  multidomain::Rewards rewards;
  RandomKey series;
  uint64_t first;
  multidomain::Turn* turns;        ///< [lane]: its last actions.
  multidomain::Verdict* verdicts;  ///< [lane]: of its last finished dialogue.

  THRONG_HD void run(multidomain::Lane& lane, int index) const {
    if (step.resets()) {
      lanes.start(lane, index, series, first);
      step.out.report(index, lane.user, 0);
    } else if (!lane.finished) {
      act(lane, index);
      if (lane.finished && step.restart == Restart::kSameStep) reopen(lane);
    } else if (step.restart == Restart::kNextStep) {
      reopen(lane);
      step.out.report(index, lane.user, 0);
    } else {
      report(lane, index, 0);
    }
    float* const row = step.out.observations + static_cast<size_t>(index) * multidomain::kFeatures;
    lane.features.for_each([&](int feature) { row[feature] = 1; });
    mask_actions(*lanes.tables, lane.dialogue.belief,
                 step.out.masks + static_cast<size_t>(index) * multidomain::kActions);
  }

 private:
  THRONG_HD void act(multidomain::Lane& lane, int index) const {
    multidomain::Actions actions{};
    for (int action = 0; action < multidomain::kActions; ++action) {
      const int taken = step.actions.at(static_cast<size_t>(index) * multidomain::kActions + action, 2);
      if (taken < 0) atomic_raise(&step.faults->bad_action, index + 1);
      if (taken > 0) actions.set(action);
    }
    turns[index].actions = actions;
    // As in a test, so that a dialogue which ends leaves its verdict and its last observation.
    multidomain::Exchange exchange{.lanes = lanes, .turns = turns, .rewards = rewards, .verdicts = verdicts};
    exchange.lanes.per_user = lanes.count;
    exchange.advance(lane, index);
    report(lane, index, turns[index].decision.reward);
  }

  THRONG_HD void report(const multidomain::Lane& lane, int index, float reward) const {
    const multidomain::Verdict verdict = lane.finished ? verdicts[index] : multidomain::Verdict{};
    step.out.report(index, lane.user, reward, lane.finished, verdict.success, verdict.strict_success);
  }

  THRONG_HD void reopen(multidomain::Lane& lane) const {
    lane.index += lanes.count;
    lanes.open(lane);
  }
};

}  // namespace throng::outside
