// What ConvLab-2's MLP policy sees and says: 340 bits in, and one bit out for each of 209 tuples.
#pragma once

#include "multidomain/dialogue.hpp"

namespace throng::multidomain {

template <int kBits>
struct Bits {
  static constexpr int kWords = ceil_div(kBits, 32);
  uint32_t words[kWords];

  THRONG_HD void set(int position) { words[position / 32] |= bit(position % 32); }
  [[nodiscard]] THRONG_HD bool has(int position) const {
    return has_bit(words[position / 32], position % 32);
  }
  /// Calls `visit` with the position of each set bit, in order.
  template <class Visit>
  THRONG_HD void for_each(Visit visit) const {
    for (int word = 0; word < kWords; ++word) {
      for (uint32_t bits = words[word]; bits != 0; bits &= bits - 1) visit(word * 32 + lowest_bit(bits));
    }
  }
};

/// Where each part of the state starts. The user's acts come first.
constexpr int kSystemActsAt = kUserActs;
constexpr int kFilledAt = kSystemActsAt + kActions;
constexpr int kBookedAt = kFilledAt + 24;
constexpr int kMatchesAt = kBookedAt + kSearchedDomains;
constexpr int kMatchBins = 6;
constexpr int kOverAt = kMatchesAt + kSearchedDomains * kMatchBins;
constexpr int kFeatures = kOverAt + 1;
static_assert(kFeatures == 340);

using Features = Bits<kFeatures>;
using Actions = Bits<kActions>;

/// `kConvlab` keeps three faults: the booked bits stay zero, trains are counted in the bins meant for venues,
/// and a slot that the row lacks, such as a booking's day, is `none` even if the tracker knows it.
enum class Encoding : uint8_t { kCorrected, kConvlab };

THRONG_HD int match_bin(Domain domain, int matches, Encoding encoding) {
  if (domain != kTrain || encoding == Encoding::kConvlab)
    return matches < kMatchBins ? matches : kMatchBins - 1;
  return matches == 0 ? 0 : matches <= 2 ? 1 : matches <= 5 ? 2 : matches <= 10 ? 3 : matches <= 40 ? 4 : 5;
}

/// `last` is what the system said before the user's last utterance.
THRONG_RULE Features observe(const Tables& tables, const Dialogue& dialogue, const Actions& last,
                             Encoding encoding) {
  Features features{};
  for (const Tuple& tuple : dialogue.said) {
    const int position = tables.user_bits[tuple.act][tuple.slot];
    if (position != kNoBit) features.set(position);
  }
  last.for_each([&](int action) { features.set(kSystemActsAt + action); });
  const Belief& belief = dialogue.belief;
  for (int domain = 0; domain < kRealDomains; ++domain) {
    for (const Pair& pair : belief.search[domain])
      features.set(kFilledAt + tables.filled_bits[domain][pair.slot]);
    if (domain >= kSearchedDomains) continue;
    if (encoding == Encoding::kCorrected && has_bit(belief.booked, domain)) features.set(kBookedAt + domain);
    features.set(kMatchesAt + domain * kMatchBins +
                 match_bin(static_cast<Domain>(domain), belief.matches[domain], encoding));
  }
  if (dialogue.over()) features.set(kOverAt);
  return features;
}

THRONG_HD Value value_of(const Tables& tables, const Dialogue& dialogue, Action action, Encoding encoding) {
  const Intent intent = action.tuple.intent();
  const Slot slot = action.tuple.slot;
  if (intent == Intent::kRequest) return kAsk;
  const Belief& belief = dialogue.belief;
  const Domain domain = action.tuple.domain() == kBooking ? belief.topic : action.tuple.domain();
  if (slot == kNoSlot || domain == kGeneral) return kEmpty;
  if (intent == Intent::kNoOffer || intent == Intent::kNoBook) return belief.get(domain, slot);
  const Rows rows = belief.rows(tables, domain);
  if (slot == kChoice) return kFirstCount + rows.count();
  const int row = rows.at(action.rank);
  if (row < 0) return kEmpty;
  const Value field = dialogue.value_in(tables, domain, row, slot);
  return field == kEmpty && encoding == Encoding::kCorrected ? belief.get(domain, slot) : field;
}

/// Fills in the values of the chosen tuples.
THRONG_RULE void utter(const Tables& tables, const Dialogue& dialogue, const Actions& actions,
                       Encoding encoding, SystemUtterance& utterance) {
  utterance.size = 0;
  actions.for_each([&](int index) {
    Tuple tuple = tables.actions[index].tuple;
    const Value value = value_of(tables, dialogue, tables.actions[index], encoding);
    tuple.value = value == kEmpty ? kNoValue : value;
    utterance.add(tuple);
  });
}

/// The bits of an utterance, less the tuples that have none.
THRONG_HD Actions actions_of(const Tables& tables, const SystemUtterance& utterance) {
  Actions actions{};
  for (const Tuple& tuple : utterance) {
    int position = tables.action_bits[tuple.act][tuple.slot];
    if (position == kNoBit) continue;
    while (actions.has(position) && position + 1 < kActions && tables.actions[position + 1].rank > 0)
      ++position;
    actions.set(position);
  }
  return actions;
}

}  // namespace throng::multidomain
