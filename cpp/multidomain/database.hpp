// A query is an AND of bit sets, over just the words in which all of them have rows.
#pragma once

#include "multidomain/tables.hpp"

namespace throng::multidomain {

/// The rows of one domain that pass some constraints, in table order.
class Rows {
 public:
  template <int kCapacity>
  THRONG_HD Rows(const Tables& tables, Domain domain, const Pairs<kCapacity>& constraints)
      : tables_(tables), domain_(domain) {
    start(constraints.begin(), constraints.end());
  }

  /// Keeps the rows whose field is nearly this value.
  THRONG_HD void keep_near(Pair pair) { keep(tables_.meaning(domain_, pair.slot, pair.value).near_rows); }

  [[nodiscard]] THRONG_RULE int count() const {
    int total = 0;
    for (int index = begin_; index < end_; ++index) total += count_bits(word(index));
    return total;
  }

  /// The row that has `rank` others before it, or -1.
  [[nodiscard]] THRONG_RULE int at(int rank) const {
    for (int index = begin_; index < end_; ++index) {
      uint64_t bits = word(index);
      const int here = count_bits(bits);
      if (rank >= here) {
        rank -= here;
        continue;
      }
      for (; rank > 0; --rank) bits &= bits - 1;
      return index * 64 + lowest_bit(bits);
    }
    return -1;
  }

  [[nodiscard]] THRONG_HD bool empty() const { return at(0) < 0; }
  [[nodiscard]] THRONG_HD bool contains(int row) const { return ((word(row / 64) >> (row % 64)) & 1) != 0; }

 private:
  THRONG_RULE void start(const Pair* first, const Pair* last) {
    for (; first != last; ++first) keep(tables_.meaning(domain_, first->slot, first->value).rows);
    if (sets_.empty()) keep(tables_.schemas[domain_].all_rows);
  }

  THRONG_HD void keep(int id) {
    if (id == 0) return;
    const RowSet set = tables_.sets[id];
    sets_.add(set.first);
    begin_ = set.begin > begin_ ? set.begin : begin_;
    end_ = set.end < end_ ? set.end : end_;
  }

  [[nodiscard]] THRONG_HD uint64_t word(int index) const {
    uint64_t bits = ~uint64_t{0};
    for (const uint32_t first : sets_) bits &= tables_.words[static_cast<int>(first) + index];
    return bits;
  }

  const Tables& tables_;
  Domain domain_;
  int begin_ = 0;
  int end_ = kMaxRows / 64;
  List<uint32_t, 13> sets_;  ///< At most a goal's constraints and its requests.
};

/// What a system can say of a row: `kEmpty` where it has no such field. `key` makes up a dialogue's taxi.
THRONG_HD Value value_in(const Tables& tables, Domain domain, int row, Slot slot, RandomKey key) {
  if (domain == kTaxi && slot == kCar) return tables.cars.first + key.at(slot).below(tables.cars.count);
  if (domain == kTaxi && slot == kPhone) return kFirstPhone + key.at(slot).below(kTaxiPhones);
  return slot == kReference ? kFirstReference + row : tables.field(domain, row, slot);
}

}  // namespace throng::multidomain
