// ConvLab-2's agenda user, and the ways in which its relatives differ from it.
#pragma once

#include "multidomain/agenda.hpp"
#include "multidomain/goals.hpp"

namespace throng::multidomain {

/// The most utterances that a user makes, the goodbye included.
constexpr int kMaxExchanges = 21;

/// The defaults are ConvLab-2's user.
struct Temper {
  int patience = kMaxExchanges - 1;  ///< Utterances before it gives up.
  int initiative = 4;                ///< The most constraints that it states unprompted in one utterance.
  int most_at_once = 17;             ///< The most tuples in any utterance.
  float changes_mind = 0;  ///< The chance, for each searched domain, of changing a stated constraint.
  float mishears = 0;      ///< The chance of missing each of the system's tuples.
  float misspeaks = 0;     ///< The chance of giving a wrong value for a constraint.
  float forgets = 0;       ///< The chance of leaving a constraint out of its first statement.
};

struct User {
  Temper temper;
  Goal goal;
  Agenda agenda;
  int32_t current = -1;  ///< The position in the goal of the domain that bookings are about.
  int32_t utterances = 0;

  /// Fills the agenda from the goal.
  THRONG_RULE void start(RandomKey key) {
    Draws draws{key};
    current = -1;
    utterances = 0;
    agenda.close();
    for (int index = goal.size - 1; index >= 0; --index) {
      const Domain domain = goal[index].domain;
      for (Constraints left = goal[index].constraints(); !left.empty();) {
        const int next = draws.below(left.size);
        if (!draws.chance(temper.forgets))
          agenda.push(Tuple::of(domain, Intent::kInform, left[next].slot, left[next].value), draws);
        left.erase(next);
      }
      agenda.push(Tuple::of(domain, Intent::kInform), draws);
    }
  }

  [[nodiscard]] THRONG_HD bool has_left() const { return agenda.depth() == 0; }
};

/// One turn of a user who has not left.
class UserTurn {
 public:
  THRONG_HD UserTurn(const Tables& tables, User& user, RandomKey key)
      : tables_(tables), user_(user), goal_(user.goal), agenda_(user.agenda), draws_{key} {}

  THRONG_RULE void answer(const SystemUtterance& system, UserUtterance& reply) {
    agenda_.begin_turn();
    const bool goes_on = ++user_.utterances <= user_.temper.patience && take_in(system);
    if (!goes_on || goal_.complete()) agenda_.close();
    speak(reply);
  }

 private:
  /// The tuples of one act.
  struct Act {
    const Tuple* first;
    const Tuple* last;

    [[nodiscard]] THRONG_HD const Tuple* begin() const { return first; }
    [[nodiscard]] THRONG_HD const Tuple* end() const { return last; }
  };

  /// What the user makes of an utterance, with the tuples of each act together.
  THRONG_HD void hear(const SystemUtterance& system, SystemUtterance& heard) {
    for (Tuple tuple : system) {
      if (draws_.chance(user_.temper.mishears)) continue;
      if (tuple.slot == kChoice && tuple.value == kFirstCount)
        tuple = Tuple::of(tuple.domain(), Intent::kNoOffer);
      if (!has_bit(tables_.schemas[tuple.domain()].audible, tuple.slot)) continue;
      const Value snapped = tables_.meaning(tuple.domain(), tuple.slot, tuple.value).heard;
      if (snapped != kEmpty) tuple.value = snapped;
      if (tuple.value == kEmpty) tuple.value = kNoValue;
      int place = heard.size;
      while (place > 0 && heard[place - 1].act != tuple.act) --place;
      if (place == 0) place = heard.size;
      for (int index = heard.size++; index > place; --index) heard[index] = heard[index - 1];
      heard[place] = tuple;
    }
  }

  /// Returns false if the user gives up.
  THRONG_HD bool take_in(const SystemUtterance& system) {
    SystemUtterance heard;
    hear(system, heard);
    for (const Tuple& tuple : heard) {
      const int index = goal_.find(tuple.domain());
      if (index >= 0) user_.current = index;
    }
    // Refusals come first.
    for (int pass = 0; pass < 2; ++pass) {
      for (Act act{heard.begin(), heard.begin()}; act.first != heard.end(); act.first = act.last) {
        while (act.last != heard.end() && act.last->act == act.first->act) ++act.last;
        const Intent intent = act.first->intent();
        const bool refusal = intent == Intent::kNoOffer || intent == Intent::kNoBook;
        if (refusal == (pass == 0) && !handle(act)) return false;
      }
    }
    reconsider(heard);
    refill();
    return true;
  }

  THRONG_HD bool handle(Act act) {
    const Domain domain = act.first->domain();
    const int index = domain == kBooking ? user_.current : goal_.find(domain);
    if (index < 0) return true;
    DomainGoal& part = goal_[index];
    switch (act.first->intent()) {
      case Intent::kNoOffer:
        return fall_back(part.domain, part.fail_info, part.info) || part.requests.empty();
      case Intent::kNoBook:
        return fall_back(part.domain, part.fail_book, part.book) || part.book.empty();
      case Intent::kRequest:
        for (const Tuple& tuple : act) on_request(index, slot_in(part, tuple));
        return true;
      case Intent::kSelect:
        on_select(part, act);
        return true;
      default:
        on_information(part, act);
        return true;
    }
  }

  /// The time of a booking means something else to a train, and nothing to the rest.
  static THRONG_HD Slot slot_in(const DomainGoal& part, Tuple tuple) {
    if (tuple.slot != kTime || part.domain == kRestaurant) return tuple.slot;
    return part.domain == kTrain ? kDuration : kNoSlot;
  }

  THRONG_HD void inform(Domain domain, Slot slot, Value value) {
    agenda_.push(Tuple::of(domain, Intent::kInform, slot, value), draws_);
  }

  /// Moves on from a first choice to the second. Returns false if there is none to move on from.
  template <class Choice>
  THRONG_HD bool fall_back(Domain domain, Choice& first, const Choice& second) {
    if (first.empty()) return false;
    for (const Pair& pair : second) {
      if (first.get(pair.slot) != pair.value) inform(domain, pair.slot, pair.value);
    }
    first.size = 0;
    return true;
  }

  THRONG_HD void note_choice(const DomainGoal& part, Tuple tuple) {
    if (tuple.slot == kChoice && tuple.value != kFirstCount + 1) inform(part.domain, kChoice, kAny);
  }

  THRONG_HD void accept_answer(DomainGoal& part, Slot slot, Value value) {
    agenda_.remove(Tuple::of(part.domain, Intent::kRequest, slot));
    part.requests.set(slot, value <= kNo ? value + kQuoted : value);
  }

  /// The user's own value for a slot, if the system's goes against it, and else `kEmpty`.
  [[nodiscard]] THRONG_HD Value correction(const DomainGoal& part, Slot slot, Value value) const {
    const Value wanted = part.constraints().get(slot);
    if (wanted != kEmpty &&
        (part.fail_info.empty() ? tables_.violates(slot, wanted, value) : wanted != value))
      return wanted;
    const Value detail = part.booking().get(slot);
    return detail != value ? detail : kEmpty;
  }

  THRONG_HD void on_information(DomainGoal& part, Act act) {
    bool right = true;
    for (const Tuple& tuple : act) {
      note_choice(part, tuple);
      const Slot slot = slot_in(part, tuple);
      if (part.requests.has(slot)) {
        if (!agenda_.has_constraints(part.domain)) accept_answer(part, slot, tuple.value);
      } else if (const Value wanted = correction(part, slot, tuple.value); wanted != kEmpty) {
        inform(part.domain, slot, wanted);
        right = false;
      }
    }
    const Intent intent = act.first->intent();
    if (right && (intent == Intent::kBook || intent == Intent::kOfferBooked)) part.booked = true;
  }

  static THRONG_HD Value wish(const DomainGoal& part, Slot slot) {
    const Value constraint = part.constraints().get(slot);
    return constraint != kEmpty ? constraint : part.booking().get(slot);
  }

  /// A taxi goes to the last place before it in the goal, from the one before that.
  [[nodiscard]] THRONG_HD Value taxi_place(int taxi, Slot slot) const {
    int skip = slot == kDestination ? 0 : 1;
    for (int index = taxi - 1; index >= 0; --index) {
      const DomainGoal& place = goal_[index];
      if (place.domain == kTrain || skip-- > 0) continue;
      return place.info.has(kName) ? place.info.get(kName) : kThePlace + place.domain;
    }
    return kEmpty;
  }

  THRONG_HD void on_request(int index, Slot slot) {
    const DomainGoal& part = goal_[index];
    if (slot == kNoSlot || part.requests.has(slot)) return;
    Value value = wish(part, slot);
    if (value == kEmpty && part.domain == kTaxi && (slot == kDeparture || slot == kDestination))
      value = taxi_place(index, slot);
    inform(part.domain, slot, value == kEmpty ? kDontCare : value);
  }

  THRONG_HD void on_select(DomainGoal& part, Act act) {
    int offers = 0;
    Slot first = kNoSlot;
    for (const Tuple& tuple : act) {
      note_choice(part, tuple);
      if (tuple.slot != kChoice && offers++ == 0) first = slot_in(part, tuple);
    }
    if (offers == 0) return;
    if (const Value wanted = wish(part, first); wanted != kEmpty) return inform(part.domain, first, wanted);
    if (agenda_.has_constraints(part.domain)) return;
    int skip = draws_.below(offers);
    for (const Tuple& tuple : act) {
      if (tuple.slot == kChoice || skip-- > 0) continue;
      const Slot slot = slot_in(part, tuple);
      inform(part.domain, slot, tuple.value);
      if (part.requests.has(slot)) accept_answer(part, slot, tuple.value);
      return;
    }
  }

  /// A name settles a choice, and talk of booking is turned down where the user has none in mind.
  THRONG_HD void reconsider(const SystemUtterance& heard) {
    for (int index = 0; index < heard.size; ++index) {
      const Tuple tuple = heard[index];
      if (tuple.slot == kName && (tuple.intent() == Intent::kInform || tuple.intent() == Intent::kRecommend))
        agenda_.remove(Tuple::of(tuple.domain(), Intent::kInform, kChoice));
      const bool opens_act = index == 0 || heard[index - 1].act != tuple.act;
      if (opens_act && tuple.domain() == kBooking && user_.current >= 0 && goal_[user_.current].book.empty())
        inform(goal_[user_.current].domain, kNotBook, kNoValue);
    }
  }

  /// The user has one chance to do so, once it has stated its constraints.
  THRONG_HD bool changes_mind(DomainGoal& part) {
    const bool possible = part.may_change && part.domain < kSearchedDomains && !part.info.empty() &&
                          part.fail_info.empty() && !part.booked;
    part.may_change = false;
    if (!possible || !draws_.chance(user_.temper.changes_mind)) return false;
    const Slot slot = vary_constraints(tables_, part.domain, part.info, draws_);
    if (slot == kNoSlot) return false;
    for (Pair& request : part.requests) request.value = kAsk;
    inform(part.domain, slot, part.info.get(slot));
    return true;
  }

  /// In the first unfinished domain, the user asks and then books, and repeats itself until satisfied.
  THRONG_HD void refill() {
    for (DomainGoal& part : goal_) {
      if (part.complete()) continue;
      if (agenda_.has_constraints(part.domain) || changes_mind(part)) return;
      if (part.has_open_request()) return ask(part);
      if (agenda_.slots(part.domain, Intent::kInform) != 0) return;
      for (const Pair& pair : part.booking()) inform(part.domain, pair.slot, pair.value);
      return;
    }
  }

  THRONG_HD void ask(const DomainGoal& part) {
    if (agenda_.slots(part.domain, Intent::kRequest) != 0) return;
    const bool name_first = part.requests.get(kName) == kAsk;
    for (const Pair& request : part.requests) {
      if (request.value == kAsk && (!name_first || request.slot == kName))
        agenda_.push(Tuple::of(part.domain, Intent::kRequest, request.slot, kAsk), draws_);
    }
  }

  THRONG_HD void speak(UserUtterance& reply) {
    do {
      agenda_.pop(user_.temper.initiative, user_.temper.most_at_once, reply);
      for (int index = reply.size - 1; index >= 0; --index) {
        if (!has_bit(tables_.schemas[reply[index].domain()].sayable, reply[index].slot)) reply.erase(index);
      }
    } while (reply.empty());
    const Domain domain = reply[0].domain();
    if (domain <= kTaxi) user_.current = goal_.find(domain);
    if (domain >= kSearchedDomains || reply[0].intent() != Intent::kInform) return;
    for (Tuple& tuple : reply) {
      if (goal_[user_.current].constraints().has(tuple.slot) && draws_.chance(user_.temper.misspeaks)) {
        const Value slip = draw_any_value(tables_.model, domain, tuple.slot, draws_);
        if (slip != kEmpty) tuple.value = slip;
      }
    }
  }

  const Tables& tables_;
  User& user_;
  Goal& goal_;
  Agenda& agenda_;
  Draws draws_;
};

}  // namespace throng::multidomain
