// Where a dialogue's goal comes from: the goal model, or the corpus.
#pragma once

#include "multidomain/database.hpp"

namespace throng::multidomain {

struct GoalSource {
  static constexpr int kGenerated = -1;

  int split = kGenerated;  ///< Or an index of `Tables::splits`.
  /// Of generated goals: book as often as the corpus does, which is about twice as often as ConvLab-2.
  bool true_booking_rates = false;
  bool fail_parts = true;  ///< Of the corpus's goals.
};

THRONG_RULE uint32_t draw_by_count(const GoalModel& model, Stretch choices, Draws& draws) {
  if (choices.count == 0) return kEmpty;
  int low = choices.first;
  int high = choices.first + choices.count - 1;
  const int mark = draws.below(model.pool[high].total);
  while (low < high) {
    const int middle = (low + high) / 2;
    if (model.pool[middle].total > mark) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return model.pool[low].item;
}

/// Any value that some goal gives to this constraint, or `kEmpty` if none does.
THRONG_HD Value draw_any_value(const GoalModel& model, Domain domain, Slot slot, Draws& draws) {
  const Stretch values = model.domains[domain].constraint_values[slot];
  return values.count == 0 ? kEmpty : model.pool[values.first + draws.below(values.count)].item;
}

/// Gives one constraint another value, such that some row passes. Returns its slot, or `kNoSlot` on giving
/// up.
THRONG_RULE Slot vary_constraints(const Tables& tables, Domain domain, Constraints& constraints,
                                  Draws& draws) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    Pair& pair = constraints[draws.below(constraints.size)];
    const Value before = pair.value;
    pair.value = draw_any_value(tables.model, domain, pair.slot, draws);
    if (pair.value != before && pair.value != kEmpty && !Rows(tables, domain, constraints).empty())
      return pair.slot;
    pair.value = before;
  }
  return kNoSlot;
}

class GoalGenerator {
 public:
  THRONG_HD GoalGenerator(const Tables& tables, const GoalSource& source, RandomKey key)
      : tables_(tables), model_(tables.model), source_(source), draws_{key} {}

  THRONG_RULE void generate(Goal& goal) {
    goal.size = 0;
    for (uint32_t order = draw_by_count(model_, model_.orders, draws_); order != 0; order >>= 4) {
      DomainGoal& part = goal[goal.size++];
      // Only a corpus whose goals can never be met comes near the limit.
      for (int attempt = 0; attempt < 1000; ++attempt) {
        if (try_domain(static_cast<Domain>((order & 15) - 1), part)) break;
      }
    }
    link_taxi(goal);
    link_area(goal);
    link_bookings(goal);
  }

 private:
  THRONG_HD void draw_constraint(DomainGoal& part, Slot slot) {
    part.info.set(slot, draw_by_count(model_, model_.domains[part.domain].constraint_values[slot], draws_));
  }

  THRONG_HD void draw_places(DomainGoal& part) {
    if (part.domain == kTrain) {
      const int row = draws_.below(tables_.schemas[kTrain].rows.count);
      part.info.set(kDeparture, tables_.field(kTrain, row, kDeparture));
      part.info.set(kDestination, tables_.field(kTrain, row, kDestination));
    }
    if (part.domain != kTaxi) return;
    if (!part.info.has(kDeparture)) draw_constraint(part, kDeparture);
    if (!part.info.has(kDestination)) draw_constraint(part, kDestination);
    if (part.info.get(kDeparture) == part.info.get(kDestination))
      draw_constraint(part, draws_.chance(0.5F) ? kDestination : kDeparture);
  }

  THRONG_HD bool try_domain(Domain domain, DomainGoal& part) {
    const GoalModel::OfDomain& counts = model_.domains[domain];
    part = {};
    part.domain = domain;
    for (uint32_t slots = draw_by_count(model_, counts.slot_sets, draws_); slots != 0; slots &= slots - 1)
      draw_constraint(part, static_cast<Slot>(lowest_bit(slots)));
    if (domain == kHospital && part.info.empty()) return false;
    draw_places(part);
    for (const Slot slot : counts.requests) {
      if (draws_.chance(counts.request_rates[slot]) && !part.info.has(slot)) part.requests.add({slot, kAsk});
    }
    if (draws_.chance(source_.true_booking_rates ? counts.booking_rate : counts.published_booking_rate)) {
      for (uint32_t slots = tables_.schemas[domain].booking; slots != 0; slots &= slots - 1) {
        const auto slot = static_cast<Slot>(lowest_bit(slots));
        part.book.set(slot, draw_by_count(model_, counts.booking_values[slot], draws_));
      }
    }
    if (part.requests.empty() && part.book.empty()) return false;
    if (!Rows(tables_, domain, part.info).empty()) return true;
    if (domain != kTrain) part.fail_info = part.info;
    return vary_constraints(tables_, domain, part.info, draws_) != kNoSlot;
  }

  /// A taxi goes between the places that come before it.
  static THRONG_HD void link_taxi(Goal& goal) {
    const int taxi = goal.find(kTaxi);
    int places = 0;
    for (int index = taxi - 1; index >= 0; --index) {
      const DomainGoal& place = goal[index];
      if (place.domain == kTrain) continue;
      Constraints& ride = goal[taxi].info;
      ride.remove(++places == 1 ? kDestination : kDeparture);
      if (places > 1 || place.domain != kRestaurant || place.book.empty()) continue;
      ride.remove(kLeave);
      ride.set(kArrive, place.book.get(kTime));
    }
  }

  /// Sets a constraint, unless no row would then pass.
  THRONG_HD void prefer(DomainGoal& part, Slot slot, Value value) const {
    Constraints changed = part.info;
    changed.set(slot, value);
    if (!Rows(tables_, part.domain, changed).empty()) part.info = changed;
  }

  THRONG_HD void link_area(Goal& goal) {
    const int attraction = goal.find(kAttraction);
    const int restaurant = goal.find(kRestaurant);
    if (attraction < 0 || restaurant < attraction || !goal[restaurant].fail_info.empty()) return;
    const Value area = goal[attraction].info.get(kArea);
    if (area != kEmpty && goal[restaurant].info.has(kArea) && draws_.chance(0.5F))
      prefer(goal[restaurant], kArea, area);
  }

  THRONG_HD void link_bookings(Goal& goal) {
    const int hotel = goal.find(kHotel);
    if (hotel < 0 || goal[hotel].book.empty()) return;
    const BookingDetails& stay = goal[hotel].book;
    const int restaurant = goal.find(kRestaurant);
    if (restaurant >= 0 && !goal[restaurant].book.empty()) {
      if (draws_.chance(0.5F)) goal[restaurant].book.set(kPeople, stay.get(kPeople));
      goal[restaurant].book.set(kDay, stay.get(kDay));
    }
    const int train = goal.find(kTrain);
    if (train < 0) return;
    if (goal[train].info.get(kDestination) == kCambridge) {
      prefer(goal[train], kDay, stay.get(kDay));
    } else if (goal[train].info.get(kDeparture) == kCambridge) {
      const int nights = tables_.forms[stay.get(kStay)].number;
      prefer(goal[train], kDay, kMonday + (stay.get(kDay) - kMonday + nights) % 7);
    }
  }

  const Tables& tables_;
  const GoalModel& model_;
  GoalSource source_;
  Draws draws_;
};

/// The corpus's goals come in order, over and over.
THRONG_HD void make_goal(const Tables& tables, const GoalSource& source, uint64_t dialogue, RandomKey key,
                         Goal& goal) {
  if (source.split == GoalSource::kGenerated) return GoalGenerator(tables, source, key).generate(goal);
  const Stretch split = tables.splits[source.split];
  goal = tables.goals[split.first + static_cast<int>(dialogue % split.count)];
  if (source.fail_parts) return;
  for (DomainGoal& part : goal) part.fail_info.size = part.fail_book.size = 0;
}

}  // namespace throng::multidomain
