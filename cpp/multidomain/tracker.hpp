// The rule tracker: what the system knows. It sees what was said, and nothing of the goal.
#pragma once

#include "multidomain/database.hpp"

namespace throng::multidomain {

/// The row that a tuple books, or -1. `topic` is the domain that Booking acts are about.
THRONG_HD int booked_row(const Tables& tables, Tuple tuple, Domain topic) {
  const bool books = tuple.is(kBooking, Intent::kBook) || tuple.is(kTrain, Intent::kOfferBooked) ||
                     tuple.is(kTrain, Intent::kInform);
  if (!books || tuple.slot != kReference || tables.schemas[topic].booking == 0) return -1;
  const int row = tuple.value - kFirstReference;
  return row >= 0 && row < tables.schemas[topic].rows.count ? row : -1;
}

struct Belief {
  Pairs<7> search[kRealDomains];
  BookingDetails booking[kSearchedDomains];
  int16_t matches[kSearchedDomains];  ///< The rows that pass each search.
  Domain topic;                       ///< The searched domain that the user last spoke of, or `kGeneral`.
  uint8_t booked;                     ///< A bit for each domain in which the system has given a reference.

  THRONG_HD void start(const Tables& tables) {
    for (auto& constraints : search) constraints.size = 0;
    for (int domain = 0; domain < kSearchedDomains; ++domain) {
      booking[domain].size = 0;
      matches[domain] = static_cast<int16_t>(tables.schemas[domain].rows.count);
    }
    topic = kGeneral;
    booked = 0;
  }

  [[nodiscard]] THRONG_HD Rows rows(const Tables& tables, Domain domain) const {
    return {tables, domain, search[domain]};
  }
  /// `kEmpty` for a slot that is not filled.
  [[nodiscard]] THRONG_HD Value get(Domain domain, Slot slot) const {
    const Value value = search[domain].get(slot);
    return value == kEmpty && domain < kSearchedDomains ? booking[domain].get(slot) : value;
  }

  THRONG_RULE void hear_user(const Tables& tables, const UserUtterance& utterance) {
    const Domain domain = utterance[0].domain();
    if (domain < kSearchedDomains) topic = domain;
    if (utterance[0].intent() != Intent::kInform) return;
    const Schema& schema = tables.schemas[domain];
    for (const Tuple& tuple : utterance) {
      if (has_bit(schema.booking, tuple.slot)) booking[domain].set(tuple.slot, tuple.value);
      if (!has_bit(schema.search, tuple.slot)) continue;
      const Value snapped = tables.meaning(domain, tuple.slot, tuple.value).tracked;
      search[domain].set(tuple.slot, snapped != kEmpty ? snapped : tuple.value);
    }
    if (domain < kSearchedDomains) matches[domain] = static_cast<int16_t>(rows(tables, domain).count());
  }

  THRONG_HD void hear_system(const Tables& tables, const SystemUtterance& utterance) {
    for (const Tuple& tuple : utterance) {
      const Domain domain = tuple.domain() == kBooking ? topic : tuple.domain();
      if (booked_row(tables, tuple, domain) >= 0) booked |= bit(domain);
    }
  }
};

}  // namespace throng::multidomain
