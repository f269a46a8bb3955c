// Template wording as token ids: one sentence for each tuple.
#pragma once

#include "multidomain/acts.hpp"
#include "multidomain/tables.hpp"

namespace throng::multidomain {

enum class Speaker : uint8_t { kUser, kSystem };

/// Some values have sentences of their own.
enum class Manner : uint8_t {
  kPlain,
  kIndifferent,
  kSpecial,  ///< Any choice, the same price range, or no need of internet or parking.
};

struct Wording {
  static constexpr int32_t kValueToken = -1;
  static constexpr int kKeys = 2 * (kDomains << 4) * kSlots * 3;

  const Stretch* choices;    ///< Of `sentences`, by `key`.
  const Stretch* sentences;  ///< Of `tokens`; the first `kValues` are the values, and the next is "or".
  const int32_t* tokens;

  static THRONG_HD int key(Speaker speaker, Tuple tuple, Manner manner) {
    return ((static_cast<int>(speaker) * (kDomains << 4) + tuple.act) * kSlots + tuple.slot) * 3 +
           static_cast<int>(manner);
  }
};

/// `Out` is indexed like an array of tokens.
template <class Out>
class Writer {
 public:
  /// Tokens past `capacity` are counted, but not written.
  THRONG_HD Writer(const Wording& wording, Speaker speaker, RandomKey key, Out out, int capacity)
      : wording_(wording), speaker_(speaker), draws_{key}, out_(out), capacity_(capacity) {}

  /// Returns the number of tokens. Domains come in reverse order of appearance, with general acts last.
  THRONG_HD int write(const Tuple* tuples, int count) {
    List<Domain, kDomains> domains;
    domains.add(kGeneral);
    for (uint32_t index = 0, seen = bit(kGeneral); index < static_cast<uint32_t>(count); ++index) {
      const Domain domain = tuples[index].domain();
      if (!has_bit(seen, domain)) domains.add(domain);
      seen |= bit(domain);
    }
    for (int next = domains.size - 1; next >= 0; --next) {
      for (int place = 0; place < 4; ++place) {
        for (int index = 0; index < count; ++index) {
          if (tuples[index].domain() == domains[next] && place_of(tuples[index]) == place)
            write_sentence(tuples, count, index);
        }
      }
    }
    return length_;
  }

 private:
  static THRONG_HD int place_of(Tuple tuple) {
    if (tuple.intent() == Intent::kInform) return tuple.slot == kName ? 1 : 2;
    return tuple.intent() == Intent::kNoOffer ? 0 : 3;
  }

  static THRONG_HD Manner manner_of(Tuple tuple) {
    if (tuple.intent() == Intent::kSelect || tuple.intent() == Intent::kRequest) return Manner::kPlain;
    if (tuple.value == kDontCare) return Manner::kIndifferent;
    const bool special = (tuple.slot == kChoice && tuple.value == kAny) ||
                         (tuple.slot == kPrice && tuple.value >= kSamePrice && tuple.value < kThePlace) ||
                         ((tuple.slot == kInternet || tuple.slot == kParking) && tuple.value == kNo);
    return special ? Manner::kSpecial : Manner::kPlain;
  }

  THRONG_HD void put(int32_t token) {
    if (length_ < capacity_) out_[length_] = token;
    ++length_;
  }

  THRONG_HD void put_phrase(int index) {
    const Stretch phrase = wording_.sentences[index];
    for (int at = 0; at < phrase.count; ++at) put(wording_.tokens[phrase.first + at]);
  }

  /// The values that a Select gives to one slot share a question.
  THRONG_HD void write_sentence(const Tuple* tuples, int count, int index) {
    const Tuple tuple = tuples[index];
    const auto shares = [&](int other) {
      return tuple.intent() == Intent::kSelect && tuples[other].act == tuple.act &&
             tuples[other].slot == tuple.slot;
    };
    for (int other = 0; other < index; ++other) {
      if (shares(other)) return;
    }
    const Stretch choices = wording_.choices[Wording::key(speaker_, tuple, manner_of(tuple))];
    if (choices.count == 0) return;
    const Stretch sentence = wording_.sentences[choices.first + draws_.below(choices.count)];
    for (int at = 0; at < sentence.count; ++at) {
      const int32_t token = wording_.tokens[sentence.first + at];
      if (token != Wording::kValueToken) {
        put(token);
        continue;
      }
      put_phrase(tuple.value);
      for (int other = index + 1; other < count; ++other) {
        if (!shares(other)) continue;
        put_phrase(kValues);
        put_phrase(tuples[other].value);
      }
    }
  }

  const Wording& wording_;
  Speaker speaker_;
  Draws draws_;
  Out out_;
  int capacity_;
  int length_ = 0;
};

}  // namespace throng::multidomain
