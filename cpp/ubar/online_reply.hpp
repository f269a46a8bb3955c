// Reads a model's reply as the simulator's acts, and gives them their values.
#pragma once

#include "multidomain/dialogue.hpp"
#include "ubar/online_bridge.hpp"

namespace throng::ubar {

/// The slot as a reply names it, in which a fee and a fare are prices and a journey's length is a time.
THRONG_HD multidomain::Slot spoken_slot(multidomain::Slot slot) {
  using namespace multidomain;
  if (slot == kFee || slot == kTicket) return kPrice;
  return slot == kDuration ? kTime : slot;
}

/// Any tokens at all have a reading: words that mean nothing where they stand are passed over.
class ReplyReader {
 public:
  using Domain = multidomain::Domain;
  using Intent = multidomain::Intent;
  using Slot = multidomain::Slot;
  using Tuple = multidomain::Tuple;
  using Value = multidomain::Value;

  /// The dialogue must not be over.
  THRONG_HD ReplyReader(const Bridge& bridge, const multidomain::Dialogue& dialogue,
                        multidomain::SystemUtterance& heard)
      : bridge_(bridge), tables_(*bridge.tables), dialogue_(dialogue), heard_(heard) {}

  /// A reply without `<eos_a>` says nothing.
  THRONG_RULE void read(const int32_t* reply, int length, Hearing hearing) {
    heard_.size = 0;
    const int32_t* const end = reply + length;
    const int32_t* const acts_end = find(reply, end, bridge_.layout->acts.closes);
    if (acts_end == end) return;
    if (hearing == Hearing::kText && !read_response(acts_end + 1, end)) return;
    enter(multidomain::kGeneral);
    while (reply != acts_end) {
      const Term term = bridge_.term(take_word(reply, acts_end));
      if (term.kind == Term::Kind::kDomain || term.kind == Term::Kind::kIntent) close_act();
      if (term.kind == Term::Kind::kDomain) enter(static_cast<Domain>(term.code));
      if (term.kind == Term::Kind::kIntent) open_act(static_cast<Intent>(term.code));
      if (term.kind == Term::Kind::kSlot && in_act_) add_slot(static_cast<Slot>(term.code));
    }
    close_act();
  }

 private:
  static THRONG_HD const int32_t* find(const int32_t* first, const int32_t* last, int32_t token) {
    while (first != last && *first != token) ++first;
    return first;
  }

  /// Returns the word's hash.
  THRONG_HD uint64_t take_word(const int32_t*& next, const int32_t* end) const {
    const Spelling first = bridge_.spelling(*next++);
    uint64_t hash = first.hash;
    for (; next != end && !first.alone; ++next) {
      const Spelling piece = bridge_.spelling(*next);
      if (piece.opens || piece.alone) break;
      hash = hash * piece.scale + piece.hash;
    }
    return hash;
  }

  /// Notes the slots whose values it gives. Returns false if it has no words.
  THRONG_HD bool read_response(const int32_t* next, const int32_t* end) {
    end = find(next, end, bridge_.layout->response.closes);
    bool has_words = false;
    for (const int32_t* token = next; token != end; ++token) has_words |= !bridge_.spelling(*token).blank;
    for (shown_ = 0; next != end;) shown_ |= bit(bridge_.term(take_word(next, end)).shows);
    return has_words;
  }

  /// Under `[general]`, or before any domain, acts are about what the user has just spoken of.
  THRONG_HD void enter(Domain domain) {
    domain_ = domain == multidomain::kGeneral ? dialogue_.said[0].domain() : domain;
  }

  THRONG_HD void open_act(Intent intent) {
    if (intent >= Intent::kGreet) return say(Tuple::of(multidomain::kGeneral, intent));
    intent_ = intent;
    in_act_ = true;
    listed_ = said_ = false;
  }

  /// An act whose values were all lost is lost too, unless it refuses or offers to book.
  THRONG_HD void close_act() {
    const bool stands_alone =
        intent_ == Intent::kNoOffer || intent_ == Intent::kNoBook || intent_ == Intent::kOfferBook;
    if (in_act_ && !said_ && (!listed_ || stands_alone)) say(act_for(multidomain::kNoSlot));
    in_act_ = false;
  }

  THRONG_HD void add_slot(Slot spoken) {
    Tuple tuple = act_for(slot_in_domain(spoken));
    const bool own = tuple.act == act_for(multidomain::kNoSlot).act || intent_ == Intent::kRequest;
    listed_ |= own;
    if (intent_ != Intent::kRequest && !has_bit(shown_, spoken)) return;
    tuple.value = value_of(tuple.slot);
    if (tuple.value == multidomain::kEmpty) return;
    said_ |= own;
    say(tuple);
  }

  [[nodiscard]] THRONG_HD Slot slot_in_domain(Slot spoken) const {
    using namespace multidomain;
    if (domain_ == kTrain && spoken == kTime) return kDuration;
    if (domain_ == kTrain && spoken == kPrice) return kTicket;
    return domain_ == kAttraction && spoken == kPrice ? kFee : spoken;
  }

  /// The corpus's Booking acts are written under a real domain, with that domain's Inform folded in.
  [[nodiscard]] THRONG_HD Tuple act_for(Slot slot) const {
    using namespace multidomain;
    if (intent_ == Intent::kNoBook) return Tuple::of(kBooking, intent_, slot);
    if (intent_ == Intent::kRequest && (domain_ == kHotel || domain_ == kRestaurant) && is_booking_slot(slot))
      return Tuple::of(kBooking, intent_, slot);
    if (domain_ == kTrain || (intent_ != Intent::kOfferBook && intent_ != Intent::kOfferBooked))
      return Tuple::of(domain_, intent_, slot);
    if (!has_bit(tables_.schemas[kBooking].audible, slot)) return Tuple::of(domain_, Intent::kInform, slot);
    return Tuple::of(kBooking, intent_ == Intent::kOfferBook ? Intent::kInform : Intent::kBook, slot);
  }

  /// All values come from the first row that the tracker finds, so that they agree with each other.
  [[nodiscard]] THRONG_RULE Value value_of(Slot slot) const {
    using namespace multidomain;
    if (intent_ == Intent::kRequest) return kAsk;
    const Value known = dialogue_.belief.get(domain_, slot);
    if (intent_ == Intent::kNoOffer || intent_ == Intent::kNoBook) return known;
    const Rows rows = dialogue_.belief.rows(tables_, domain_);
    if (slot == kChoice) return kFirstCount + rows.count();
    const int row = rows.at(0);
    if (row < 0) return known;
    const Value field = dialogue_.value_in(tables_, domain_, row, slot);
    if (field != kEmpty) return field;
    return known != kEmpty ? known : kUnknown;
  }

  THRONG_RULE void say(Tuple tuple) {
    for (const Tuple& earlier : heard_) {
      if (earlier == tuple) return;
    }
    if (heard_.size < multidomain::kActions) heard_.add(tuple);
  }

  const Bridge& bridge_;
  const multidomain::Tables& tables_;
  const multidomain::Dialogue& dialogue_;
  multidomain::SystemUtterance& heard_;
  uint32_t shown_ = ~0U;
  Domain domain_ = multidomain::kGeneral;
  Intent intent_ = Intent::kInform;
  bool in_act_ = false;
  bool listed_ = false;  ///< The act has slots of its own,
  bool said_ = false;    ///< and one of them was heard.
};

}  // namespace throng::ubar
