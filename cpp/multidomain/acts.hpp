// The words in which the multi-domain user and system talk: ConvLab-2's acts (Zhu et al., 2020), as numbers.
#pragma once

#include "core/random.hpp"

/// For the larger rules. Inlined at each of their many calls, they would multiply a kernel's size.
#ifdef __CUDACC__
#define THRONG_RULE __host__ __device__ __noinline__ inline
#else
#define THRONG_RULE inline
#endif

namespace throng::multidomain {

/// Raised by any change that alters a dialogue or its verdict.
constexpr int kVersion = 1;

/// The first four are searched by their users, and the first seven are real.
enum Domain : uint8_t {
  kAttraction,
  kRestaurant,
  kTrain,
  kHotel,
  kTaxi,
  kHospital,
  kPolice,
  kBooking,
  kGeneral
};
constexpr int kSearchedDomains = 4;
constexpr int kRealDomains = 7;
constexpr int kDomains = 9;

enum class Intent : uint8_t {
  kInform,
  kRequest,
  kRecommend,
  kSelect,
  kNoOffer,
  kOfferBook,
  kOfferBooked,
  kBook,
  kNoBook,
  kGreet,
  kBye,
  kReqmore,
  kWelcome,
  kThank
};
constexpr int kIntents = 14;

/// A train's Time is `kDuration`.
enum Slot : uint8_t {
  kNoSlot,
  kAddress,
  kArea,
  kArrive,
  kCar,
  kChoice,
  kDay,
  kDepartment,
  kDeparture,
  kDestination,
  kDuration,
  kFee,
  kFood,
  kTrainId,
  kInternet,
  kLeave,
  kName,
  kNotBook,
  kParking,
  kPeople,
  kPhone,
  kPostcode,
  kPrice,
  kReference,
  kStars,
  kStay,
  kTicket,
  kTime,
  kType
};
constexpr int kSlots = 29;

template <class... Slots>
THRONG_HD constexpr uint32_t slot_set(Slots... slots) {
  return (bit(slots) | ... | 0U);
}

/// A string, by its number. Those below `kListedValues` come from the data; the rest are numerals.
using Value = uint16_t;

constexpr Value kEmpty = 0;
/// The four answers that the user does not take at face value, and then the same in quotes.
constexpr Value kAsk = 1;
constexpr Value kDontCare = 2;
constexpr Value kNoValue = 3;
constexpr Value kNo = 4;
constexpr Value kQuoted = 4;  ///< Added to one of the four.
constexpr Value kYes = 9;
constexpr Value kAny = 10;
constexpr Value kUnknown = 11;
constexpr Value kCambridge = 12;
constexpr Value kSamePeople = 13;
constexpr Value kSameDay = 14;
constexpr Value kMonday = 15;
/// Each of these three is followed by its forms for the other real domains.
constexpr Value kSameArea = kMonday + 7;
constexpr Value kSamePrice = kSameArea + kRealDomains;
constexpr Value kThePlace = kSamePrice + kRealDomains;
constexpr Value kFixedValues = kThePlace + kRealDomains;

constexpr int kListedValues = 6144;
constexpr int kMaxRows = 3072;  ///< Of one table.
constexpr int kTaxiPhones = 1024;
constexpr Value kFirstCount = kListedValues;
constexpr Value kFirstReference = kFirstCount + kMaxRows;
constexpr Value kFirstPhone = kFirstReference + kMaxRows;
constexpr int kValues = kFirstPhone + kTaxiPhones;

/// A vector with its elements in place. What lies past `size` is undefined.
template <class T, int kCapacity>
struct List {
  int32_t size = 0;
  T items[kCapacity];

  THRONG_HD void add(const T& item) { items[size++] = item; }
  THRONG_HD void erase(int index) {
    for (--size; index < size; ++index) items[index] = items[index + 1];
  }
  [[nodiscard]] THRONG_HD bool empty() const { return size == 0; }
  [[nodiscard]] THRONG_HD const T& back() const { return items[size - 1]; }
  THRONG_HD T& operator[](int index) { return items[index]; }
  THRONG_HD const T& operator[](int index) const { return items[index]; }
  THRONG_HD T* begin() { return items; }
  THRONG_HD T* end() { return items + size; }
  [[nodiscard]] THRONG_HD const T* begin() const { return items; }
  [[nodiscard]] THRONG_HD const T* end() const { return items + size; }
};

struct alignas(4) Pair {
  Slot slot;
  Value value;
};

/// Slots with their values, in the order in which they were first set.
template <int kCapacity>
struct Pairs : List<Pair, kCapacity> {
  /// `kEmpty` for a slot that is not here.
  [[nodiscard]] THRONG_HD Value get(Slot slot) const {
    for (const Pair& pair : *this) {
      if (pair.slot == slot) return pair.value;
    }
    return kEmpty;
  }
  [[nodiscard]] THRONG_HD bool has(Slot slot) const { return get(slot) != kEmpty; }
  THRONG_HD void set(Slot slot, Value value) {
    for (Pair& pair : *this) {
      if (pair.slot != slot) continue;
      pair.value = value;
      return;
    }
    this->add({slot, value});
  }
  THRONG_HD void remove(Slot slot) {
    for (int index = 0; index < this->size; ++index) {
      if (this->items[index].slot == slot) return this->erase(index);
    }
  }
};

struct alignas(4) Tuple {
  uint8_t act;  ///< The domain and the intent.
  Slot slot;
  Value value;

  static THRONG_HD constexpr Tuple of(Domain domain, Intent intent, Slot slot = kNoSlot,
                                      Value value = kNoValue) {
    return {static_cast<uint8_t>(domain << 4 | static_cast<int>(intent)), slot, value};
  }
  [[nodiscard]] THRONG_HD Domain domain() const { return static_cast<Domain>(act >> 4); }
  [[nodiscard]] THRONG_HD Intent intent() const { return static_cast<Intent>(act & 15); }
  [[nodiscard]] THRONG_HD bool is(Domain domain, Intent intent) const {
    return act == of(domain, intent).act;
  }
  bool operator==(const Tuple&) const = default;
};

/// The policy's outputs, each of which is one tuple.
constexpr int kActions = 209;

using SystemUtterance = List<Tuple, kActions>;
/// One domain and one intent, with each slot at most once: a hotel has 17 that can be informed.
using UserUtterance = List<Tuple, 17>;

/// The draws made for one purpose in one turn, in order.
struct Draws {
  RandomKey key;
  uint32_t made = 0;

  THRONG_HD int below(int bound) { return key.at(made++).below(bound); }
  THRONG_HD bool chance(float probability) {
    return probability > 0 && key.at(made++).uniform() < probability;
  }
};

}  // namespace throng::multidomain
