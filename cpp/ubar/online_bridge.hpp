// What joins UBAR's tokens to the simulator's numbers. All that needs a string is compiled into these tables,
// which are the same on the host and on the device.
#pragma once

#include "multidomain/wording.hpp"

namespace throng::ubar {

/// What a user takes a reply to have said.
enum class Hearing : uint8_t {
  kActs,  ///< All that its act span lists, whatever its words.
  kText,  ///< Only those of its acts whose values the response carries as placeholders.
};

/// A token's share in the hash of a word, which is the same however the word is cut into tokens.
struct Spelling {
  uint64_t hash;
  uint64_t scale;  ///< What the hash of the letters before it is multiplied by.
  bool opens;      ///< It starts with white space.
  bool alone;      ///< An added token, which is a word by itself.
  bool blank;      ///< White space, a marker, or no text at all.
};

/// A word that means something in a reply.
struct Term {
  enum class Kind : uint8_t { kNone, kDomain, kIntent, kSlot };

  uint64_t hash;
  Kind kind;     ///< In an act span.
  uint8_t code;  ///< The domain, intent or slot. A price is `kPrice` and a time `kTime` in every domain.
  multidomain::Slot shows;  ///< In a response: the slot whose value it gives.
};

/// One slot with one value, in a belief span.
struct Entry {
  static constexpr int32_t kAllRows = -1;
  static constexpr int32_t kNoRows = -2;
  static constexpr int32_t kNamedRow = -3;  ///< One row, whatever else is asked.
  static constexpr int32_t kUnread = -4;    ///< A reader of the span finds no value here.

  multidomain::Stretch words;  ///< Of `Bridge::tokens`. None for a value that cleaning removes.
  int32_t rows;                ///< Where its bit set starts in `Bridge::rows`, or one of the above.
};

/// The most slots that one domain's belief has.
constexpr int kMostShown = 10;
constexpr int kCountedMatches = 12;

struct Markers {
  int32_t opens;
  int32_t closes;
};

/// How the training data writes a turn.
struct Layout {
  Markers user, belief, database, acts, response;
  int32_t matches[5];  ///< `[db_nores]`, then `[db_0]` to `[db_3]`.
  int32_t domains[multidomain::kRealDomains];
  multidomain::Stretch slots[multidomain::kSlots];  ///< Of `Bridge::tokens`.
  multidomain::Domain domain_order[multidomain::kRealDomains];
  /// For slots that are filled in the same turn.
  multidomain::List<multidomain::Slot, kMostShown> slot_orders[multidomain::kRealDomains];
  int32_t row_counts[multidomain::kSearchedDomains];  ///< Of the corpus's databases.
  /// The class of each number of matches; more than these have the last one's.
  uint8_t match_classes[multidomain::kSearchedDomains][kCountedMatches];
};

struct Bridge {
  const multidomain::Tables* tables;
  multidomain::Wording wording;
  const Layout* layout;
  const int32_t* tokens;
  const uint64_t* rows;
  const Entry* entries;
  const uint16_t*
      entry_numbers;  ///< [column][listed value]; zero for one that the data never gives the slot.
  const Spelling* spellings;
  int32_t vocabulary;
  const Term* terms;  ///< Sorted by hash.
  int32_t term_count;

  /// Null for a value that has no entry of its own in this slot.
  [[nodiscard]] THRONG_HD const Entry* entry(multidomain::Domain domain, multidomain::Pair pair) const {
    if (pair.value >= multidomain::kListedValues) return nullptr;
    const int column = tables->schemas[domain].columns[pair.slot];
    const int number = entry_numbers[column * multidomain::kListedValues + pair.value];
    return number == 0 ? nullptr : entries + number;
  }

  /// A model may have more tokens than its tokenizer.
  [[nodiscard]] THRONG_HD Spelling spelling(int32_t token) const {
    if (token < 0 || token >= vocabulary) return {0, 1, true, true, true};
    return spellings[token];
  }

  [[nodiscard]] THRONG_HD Term term(uint64_t hash) const {
    for (int low = 0, high = term_count; low < high;) {
      const int middle = (low + high) / 2;
      if (terms[middle].hash == hash) return terms[middle];
      if (terms[middle].hash < hash) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return {};
  }
};

}  // namespace throng::ubar
