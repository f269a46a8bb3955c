// All that the rules know of the data. It holds no pointers, so the same bytes serve host, device and cache.
#pragma once

#include "multidomain/acts.hpp"

namespace throng::multidomain {

constexpr int kMaxGoalDomains = 3;
using Constraints = Pairs<4>;
using BookingDetails = Pairs<3>;

struct DomainGoal {
  Domain domain = kAttraction;
  bool booked = false;  ///< As far as the user knows.
  bool may_change = true;
  Constraints info;
  Constraints fail_info;  ///< What the user tries first, if anything.
  BookingDetails book;
  BookingDetails fail_book;
  Pairs<9> requests;  ///< Each with the answer so far, at first `kAsk`.

  [[nodiscard]] THRONG_HD const Constraints& constraints() const {
    return fail_info.empty() ? info : fail_info;
  }
  [[nodiscard]] THRONG_HD const BookingDetails& booking() const {
    return fail_book.empty() ? book : fail_book;
  }
  [[nodiscard]] THRONG_HD bool has_open_request() const {
    for (const Pair& request : requests) {
      if (request.value == kAsk) return true;
    }
    return false;
  }
  [[nodiscard]] THRONG_HD bool complete() const { return !has_open_request() && (book.empty() || booked); }
};

struct Goal : List<DomainGoal, kMaxGoalDomains> {
  /// The position of a domain, or -1.
  [[nodiscard]] THRONG_HD int find(Domain domain) const {
    for (int index = 0; index < size; ++index) {
      if (items[index].domain == domain) return index;
    }
    return -1;
  }
  [[nodiscard]] THRONG_HD bool complete() const {
    for (const DomainGoal& part : *this) {
      if (!part.complete()) return false;
    }
    return true;
  }
};

/// A stretch of one of the pools below.
struct Stretch {
  int32_t first;
  int32_t count;
};

/// An entry of a distribution, with the sum of the counts up to and including its own.
struct Weighted {
  uint32_t item;
  int32_t total;
};

/// Counts over the training goals.
struct GoalModel {
  struct OfDomain {
    Stretch slot_sets;
    Stretch constraint_values[kSlots];
    Stretch booking_values[kSlots];
    List<Slot, 9> requests;
    float request_rates[kSlots];
    float booking_rate;            ///< Among the goals that have the domain.
    float published_booking_rate;  ///< Among all goals, which is what ConvLab-2 uses.
  };

  Stretch orders;  ///< An item holds four bits for each domain, plus one, with the first lowest.
  OfDomain domains[kRealDomains];
  List<Weighted, 2048> pool;
};

/// Sets of slots, as bits, and the domain's table.
struct Schema {
  uint32_t search;
  uint32_t booking;
  uint32_t requestable;
  uint32_t audible;  ///< What the user can hear.
  uint32_t sayable;  ///< What the user can say.
  uint32_t scored;   ///< What the evaluator takes as information.
  Stretch rows;
  uint16_t all_rows;
  uint8_t columns[kSlots];  ///< Zero where no rule depends on the value.
};

/// Rows as bits in `Tables::words`, from `first` on. Only the words from `begin` to `end` have any.
struct alignas(8) RowSet {
  uint32_t first;
  uint16_t begin;
  uint16_t end;
};

/// What a value means in one slot of one domain. Zero leaves the value, or the rows, as they are.
struct alignas(8) Meaning {
  Value heard;         ///< What the user takes it for.
  Value tracked;       ///< What the tracker takes it for.
  uint16_t rows;       ///< The set that passes it as a constraint.
  uint16_t near_rows;  ///< The set that passes it as a soft constraint.
};

struct alignas(8) ValueForm {
  uint32_t fits;   ///< The slots for which it is well formed.
  int16_t time;    ///< 100 x hour + minute, or -1.
  int16_t number;  ///< Or -1.
};

/// One of the policy's outputs.
struct Action {
  Tuple tuple;
  int32_t rank;  ///< The result row that gives its value, from 0.
};

constexpr int kUserActs = 78;
constexpr uint8_t kNoBit = 255;

struct Tables {
  Schema schemas[kDomains];
  Stretch cars;  ///< Of values.
  GoalModel model;
  Stretch splits[3];  ///< Of `goals`: training, dev and test.

  Action actions[kActions];
  /// A tuple's place among the actions, if it is the first of its kind in an utterance, or among the user's
  /// acts.
  uint8_t action_bits[kDomains << 4][kSlots];
  uint8_t user_bits[kDomains << 4][kSlots];
  uint8_t filled_bits[kRealDomains][kSlots];

  ValueForm forms[kValues];
  Meaning meanings[56][kListedValues];
  Value fields[kMaxRows + 128][32];  ///< `kEmpty` where a row lacks one.
  uint8_t
      key_counts[kMaxRows + 128];  ///< How many fields a row has in its file, those without a slot included.
  List<RowSet, 8192> sets;
  List<uint64_t, 1 << 18> words;
  List<Goal, 10496> goals;

  [[nodiscard]] THRONG_HD Meaning meaning(Domain domain, Slot slot, Value value) const {
    const int column = schemas[domain].columns[slot];
    if (value < kListedValues) return meanings[column][value];
    const Meaning foreign = meanings[column][kAny];
    return {0, 0, foreign.rows, foreign.rows};
  }
  [[nodiscard]] THRONG_HD Value field(Domain domain, int row, Slot slot) const {
    return fields[schemas[domain].rows.first + row][slot];
  }
  /// Whether `actual` goes against the constraint `wanted`. A time that cannot be read does not.
  [[nodiscard]] THRONG_HD bool violates(Slot slot, Value wanted, Value actual) const {
    if (slot != kLeave && slot != kArrive) return wanted != actual;
    const int limit = forms[wanted].time;
    const int time = forms[actual].time;
    return limit >= 0 && time >= 0 && (slot == kLeave ? time < limit : time > limit);
  }
};

}  // namespace throng::multidomain
