// ConvLab-2's evaluator, and a strict success beside it.
#pragma once

#include "multidomain/tracker.hpp"

namespace throng::multidomain {

/// What a dialogue comes to.
struct Verdict {
  float book_rate;  ///< Negative if the goal books nothing.
  uint16_t false_positives;
  uint8_t true_positives;
  uint8_t false_negatives;
  uint8_t unasked;  ///< Slots given that were neither requested nor constraints, whether scored or not.
  uint8_t exchanges;
  uint8_t domains;
  bool success;
  bool strict_success;
  bool complete;

  bool operator==(const Verdict&) const = default;
};

class Evaluator {
 public:
  THRONG_HD void start() {
    for (uint32_t& slots : informed_) slots = 0;
    for (int16_t& row : booked_) row = -1;
    malformed_ = 0;
    topic_ = kGeneral;
  }

  THRONG_HD void hear_user(const UserUtterance& utterance) {
    if (utterance[0].domain() < kRealDomains) topic_ = utterance[0].domain();
  }

  /// `belief` gives the details of a booking, where the system does not state them.
  THRONG_RULE void hear_system(const Tables& tables, const SystemUtterance& utterance, const Belief& belief) {
    for (const Tuple& tuple : utterance) {
      if (tuple.domain() < kRealDomains) {
        topic_ = tuple.domain();
        note_information(tables, tuple);
      }
      const int row = booked_row(tables, tuple, topic_);
      if (row < 0 || booked_[topic_] >= 0) continue;
      booked_[topic_] = static_cast<int16_t>(row);
      details_[topic_] = belief.booking[topic_];
      for (const Tuple& other : utterance) {
        if (other.act == tuple.act && has_bit(tables.schemas[topic_].booking, other.slot))
          details_[topic_].set(other.slot, other.value);
      }
    }
  }

  /// The slots given so far that nobody asked for, among `counted`, other than a venue's name.
  [[nodiscard]] THRONG_RULE int unasked(const Goal& goal, uint32_t counted = ~bit(kName)) const {
    int total = 0;
    for (int domain = 0; domain < kRealDomains; ++domain) {
      uint32_t slots = informed_[domain] & counted;
      if (const int index = slots == 0 ? -1 : goal.find(static_cast<Domain>(domain)); index >= 0) {
        for (const Pair& pair : goal[index].requests) slots &= ~bit(pair.slot);
        for (const Pair& pair : goal[index].info) slots &= ~bit(pair.slot);
      }
      total += count_bits(slots);
    }
    return total;
  }
  /// The values given so far that lack their slot's form.
  [[nodiscard]] THRONG_HD int malformed() const { return malformed_; }

  /// Whether the domain last spoken of has its booking and its answers.
  [[nodiscard]] THRONG_HD bool topic_is_served(const Tables& tables, const Goal& goal) const {
    const int index = goal.find(topic_);
    return index >= 0 && answered(goal[index]) == goal[index].requests.size &&
           (goal[index].book.empty() || book_rate(tables, goal[index]) == 1);
  }

  /// `goal` holds the answers that the user stored. It can be asked at any turn.
  [[nodiscard]] THRONG_RULE Verdict judge(const Tables& tables, const Goal& goal,
                                          const Belief& belief) const {
    Verdict verdict{};
    int bookings = 0;
    int requests = 0;
    for (const DomainGoal& part : goal) {
      requests += part.requests.size;
      verdict.true_positives += answered(part);
      if (part.book.empty()) continue;
      ++bookings;
      verdict.book_rate += book_rate(tables, part);
    }
    verdict.book_rate = bookings == 0 ? -1 : verdict.book_rate / static_cast<float>(bookings);
    verdict.false_negatives = requests - verdict.true_positives;
    // ConvLab-2 looks the other slots up under names that they do not have.
    verdict.false_positives =
        malformed_ + unasked(goal, slot_set(kPhone, kArea, kType, kFood, kInternet, kParking, kStars));
    verdict.unasked = unasked(goal);
    verdict.domains = goal.size;
    verdict.complete = goal.complete();
    verdict.success =
        bookings + requests > 0 && verdict.false_negatives == 0 && (bookings == 0 || verdict.book_rate == 1);
    for (const DomainGoal& part : goal) verdict.success = verdict.success && is_consistent(tables, part);
    verdict.strict_success = verdict.success && verdict.complete;
    for (const DomainGoal& part : goal)
      verdict.strict_success = verdict.strict_success && is_served_exactly(tables, part, belief);
    return verdict;
  }

 private:
  THRONG_HD void note_information(const Tables& tables, Tuple tuple) {
    const Intent intent = tuple.intent();
    const bool tells = intent == Intent::kInform || intent == Intent::kRecommend ||
                       intent == Intent::kOfferBook || intent == Intent::kOfferBooked;
    if (!tells || !has_bit(tables.schemas[topic_].scored, tuple.slot)) return;
    if (tuple.value == kEmpty || tuple.value == kDontCare) return;
    if (has_bit(tables.forms[tuple.value].fits, tuple.slot) ||
        (topic_ == kRestaurant && tuple.slot == kPhone)) {
      informed_[topic_] |= bit(tuple.slot);
    } else {
      ++malformed_;
    }
  }

  [[nodiscard]] THRONG_HD int answered(const DomainGoal& part) const {
    int total = 0;
    for (const Pair& request : part.requests) total += has_bit(informed_[part.domain], request.slot) ? 1 : 0;
    return total;
  }

  [[nodiscard]] THRONG_HD float book_rate(const Tables& tables, const DomainGoal& part) const {
    const int row = booked_[part.domain];
    if (row < 0) return 0;
    int counted = 0;
    int met = 0;
    for (const Pair& pair : part.info) {
      if (pair.slot == kDeparture || pair.slot == kDestination) continue;
      ++counted;
      met += tables.violates(pair.slot, pair.value, tables.field(part.domain, row, pair.slot)) ? 0 : 1;
    }
    return met == counted ? 1 : static_cast<float>(met) / static_cast<float>(counted);
  }

  /// Whether some row, which must be the booked one if there is one, suits the goal and is near the answers.
  [[nodiscard]] THRONG_HD bool is_consistent(const Tables& tables, const DomainGoal& part) const {
    Rows rows(tables, part.domain, part.info);
    if (part.domain >= kSearchedDomains) return !rows.empty();
    for (const Pair& answer : part.requests) rows.keep_near(answer);
    const int row = part.book.empty() ? -1 : booked_[part.domain];
    return row < 0 ? !rows.empty() : rows.contains(row);
  }

  /// Whether each answer is this row's field, or admits that the row lacks it.
  static THRONG_HD bool gives_answers(const Tables& tables, const DomainGoal& part, int row) {
    for (const Pair& answer : part.requests) {
      const Value field = tables.field(part.domain, row, answer.slot);
      const bool right = field == kEmpty ? answer.value == kUnknown || answer.value == kNoValue + kQuoted
                                         : answer.value == (field <= kNo ? field + kQuoted : field);
      if (!right) return false;
    }
    return true;
  }

  [[nodiscard]] THRONG_HD bool is_served_exactly(const Tables& tables, const DomainGoal& part,
                                                 const Belief& belief) const {
    if (part.domain == kTaxi) {
      for (const Pair& pair : part.info) {
        if (!belief.search[kTaxi].has(pair.slot)) return false;
      }
      return true;
    }
    if (!part.book.empty()) {
      for (const Pair& pair : part.book) {
        const Value first_choice = part.fail_book.get(pair.slot);
        if (details_[part.domain].get(pair.slot) != (first_choice != kEmpty ? first_choice : pair.value))
          return false;
      }
      return gives_answers(tables, part, booked_[part.domain]);
    }
    const Rows rows(tables, part.domain, part.info);
    for (int rank = 0, row = rows.at(0); row >= 0; row = rows.at(++rank)) {
      if (gives_answers(tables, part, row)) return true;
    }
    return false;
  }

  uint32_t informed_[kRealDomains];
  BookingDetails details_[kSearchedDomains];  ///< Defined where a row is booked.
  int16_t booked_[kSearchedDomains];          ///< The first booking stands.
  uint16_t malformed_;
  Domain topic_;
};

}  // namespace throng::multidomain
