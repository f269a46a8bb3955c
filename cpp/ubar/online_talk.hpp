// One dialogue between a simulated user and a language model: what the model reads, and what its replies do.
#pragma once

#include "ubar/online_reply.hpp"

namespace throng::ubar {

/// The last `capacity` tokens of a conversation, in a ring.
struct History {
  int32_t* tokens;
  int32_t capacity;
  int32_t length = 0;  ///< Of the whole conversation.

  /// Counts from the end: -1 is the last token, and 0 the next.
  THRONG_HD int32_t& operator[](int offset) const { return tokens[(length + offset) % capacity]; }
  THRONG_HD void put(int32_t token) { tokens[length++ % capacity] = token; }
  THRONG_HD void put(const int32_t* pool, multidomain::Stretch stretch) {
    for (int at = 0; at < stretch.count; ++at) put(pool[stretch.first + at]);
  }
};

struct Talk {
  using Domain = multidomain::Domain;
  using Pair = multidomain::Pair;

  multidomain::Dialogue dialogue;
  /// The belief as it is printed. A slot keeps the place of its first appearance, and is never erased.
  multidomain::Pairs<kMostShown> shown[multidomain::kRealDomains];
  History history;

  /// Needs `dialogue` opened and `history` empty.
  THRONG_HD void open(const Bridge& bridge) {
    for (auto& slots : shown) slots.size = 0;
    if (!dialogue.over()) write_turn(bridge);
  }

  /// The user answers a reply. Unless it leaves, the history then ends with the next `<sos_a>`.
  THRONG_RULE void exchange(const Bridge& bridge, const int32_t* reply, int length, Hearing hearing,
                            multidomain::SystemUtterance& heard) {
    history.put(reply, {0, length});
    ReplyReader(bridge, dialogue, heard).read(reply, length, hearing);
    dialogue.exchange(*bridge.tables, heard);
    if (dialogue.over()) return;
    if (history[-1] != bridge.layout->response.closes) history.put(bridge.layout->response.closes);
    write_turn(bridge);
  }

 private:
  THRONG_RULE void write_turn(const Bridge& bridge) {
    using namespace multidomain;
    const Layout& layout = *bridge.layout;
    const Domain topic = dialogue.said[0].domain();
    update_shown(bridge, topic);
    history.put(layout.user.opens);
    const RandomKey key = dialogue.turn_key(Purpose::kUserWords);
    history.length += Writer(bridge.wording, Speaker::kUser, key, history, INT32_MAX)
                          .write(dialogue.said.begin(), dialogue.said.size);
    history.put(layout.user.closes);
    history.put(layout.belief.opens);
    for (const Domain domain : layout.domain_order) write_belief(bridge, domain);
    history.put(layout.belief.closes);
    history.put(layout.database.opens);
    history.put(layout.matches[1 + match_class(bridge, topic)]);
    history.put(layout.database.closes);
    history.put(layout.acts.opens);
  }

  THRONG_HD void update_shown(const Bridge& bridge, Domain domain) {
    for (const multidomain::Slot slot : bridge.layout->slot_orders[domain]) {
      const multidomain::Value value = dialogue.belief.get(domain, slot);
      // A user with nothing to book answers "don't care" when asked for details. The corpus records no such
      // answer.
      if (value == multidomain::kDontCare && has_bit(bridge.tables->schemas[domain].booking, slot)) continue;
      const Entry* entry = bridge.entry(domain, {slot, value});
      if (value != multidomain::kEmpty && (entry == nullptr || entry->words.count > 0))
        shown[domain].set(slot, value);
    }
  }

  THRONG_HD void write_belief(const Bridge& bridge, Domain domain) {
    if (!shown[domain].empty()) history.put(bridge.layout->domains[domain]);
    for (const Pair& pair : shown[domain]) {
      history.put(bridge.tokens, bridge.layout->slots[pair.slot]);
      if (const Entry* entry = bridge.entry(domain, pair)) {
        history.put(bridge.tokens, entry->words);
      } else {
        history.put(bridge.wording.tokens, bridge.wording.sentences[pair.value]);
      }
    }
  }

  static THRONG_HD int32_t rows_of(const Bridge& bridge, Domain domain, Pair pair) {
    if (const Entry* entry = bridge.entry(domain, pair)) return entry->rows;
    const bool searches = has_bit(bridge.tables->schemas[domain].search, pair.slot);
    return searches && pair.slot != multidomain::kName ? Entry::kNoRows : Entry::kAllRows;
  }

  /// As `DamdDatabase::match_class` has it for the printed belief.
  [[nodiscard]] THRONG_HD int match_class(const Bridge& bridge, Domain domain) const {
    if (domain >= multidomain::kSearchedDomains) return -1;
    const uint8_t* const classes = bridge.layout->match_classes[domain];
    multidomain::List<int32_t, kMostShown> sets;
    bool is_read = false;
    bool impossible = false;
    for (const Pair& pair : shown[domain]) {
      const int32_t rows = rows_of(bridge, domain, pair);
      if (rows == Entry::kNamedRow) return classes[1];
      is_read |= rows != Entry::kUnread;
      impossible |= rows == Entry::kNoRows;
      if (rows >= 0) sets.add(rows);
    }
    if (!is_read) return -1;
    if (impossible) return classes[0];
    const int all = bridge.layout->row_counts[domain];
    int count = sets.empty() ? all : 0;
    for (int word = 0; !sets.empty() && word < ceil_div(all, 64); ++word) {
      uint64_t bits = ~uint64_t{0};
      for (const int32_t first : sets) bits &= bridge.rows[first + word];
      count += count_bits(bits);
    }
    return classes[count < kCountedMatches ? count : kCountedMatches - 1];
  }
};

}  // namespace throng::ubar
