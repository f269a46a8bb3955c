// A task as the rules see it: numbers in flat arrays, with everything that needs strings worked out when the
// task is loaded.
#pragma once

#include <cstdint>
#include <vector>

#include "dialogue/acts.hpp"
#include "dialogue/mind.hpp"

namespace throng {

constexpr int32_t kNone = -1;

struct Range {
  int32_t first = 0;
  int32_t count = 0;
};

struct Goal {
  ValueId first[kValueSlots] = {};
  ValueId second[kValueSlots] = {};  ///< What the user falls back on after a failed search or booking.
  SlotSet first_slots = 0;
  SlotSet second_slots = 0;
  SlotSet requests = 0;  ///< Empty in a booking goal.
};

struct Token {
  int32_t classifier_word = kNone;
  int32_t state_word = kNone;
  int32_t trie_node = kNone;  ///< Where the lexicon phrases that begin with this token start.
  ValueId value = kNoValue;   ///< Set for numbers and times.
  bool is_number = false;
  bool is_time = false;
};

/// What the judge of users with networks looks for in a sentence.
enum class Manner : uint8_t { kFarewell, kAsksForDetails, kAsksForReference, kSpeaksOfBooking, kOneWord };

THRONG_HD bool has_manner(uint8_t manners, Manner manner) { return has_bit(manners, index_of(manner)); }

/// Tokens in `pieces`. In a sentence, the piece `-1 - slot` stands for that slot's value.
struct Phrase {
  Range pieces;
  SlotSet request_cues = 0;  ///< The request slots whose cue words its text holds.
  SlotSet slots = 0;         ///< Those whose values it takes.
  uint8_t manner = 0;        ///< A set of `Manner`s.
};

struct TrieNode {
  int32_t token = kNone;
  Range children;             ///< In order of token.
  int32_t mark = kNone;       ///< If a lexicon phrase ends here, the token that replaces it.
  int32_t not_after = kNone;  ///< A token after which the phrase is an ordinary word.
  int16_t slot = kNone;
  ValueId value = kNoValue;
  int32_t characters = 0;
};

/// Words round a number that make it, or stop it from being, the value of a count slot.
struct CountCue {
  Range before;
  Range after;
  int32_t slot = 0;
  bool accepts = true;
};

struct Candidate {
  int32_t sentence = 0;
  float cumulative = 1;  ///< The probability of this candidate and those before it.
};

struct Wording {
  int32_t menus = 0;  ///< Where this user's rows of `menus` start.
  /// For each search slot, a clause that says it does not matter. A user without these says "dontcare".
  Range indifference[kMaxSearchSlots];

  Mind mind = Mind::kAgenda;
  SecondChoice second_choice = SecondChoice::kOnSecondMention;
  int32_t model = kNone;          ///< A position in `Task::models`.
  int32_t no_preference = kNone;  ///< What `Mind::kActs` says when it informs of nothing.
};

struct TaskShape {
  int search_slots = 0;
  int request_slots = 0;
  int booking_slots = 0;
  int state_words = 0;
  int row_count = 0;
  int goal_count = 0;
  int max_turns = 0;
  float booking_rate = 0;
  int time_slot = kNone;
  int count_cue_count = 0;
  int32_t marks[kValueSlots] = {};   ///< The token that replaces a value of each slot.
  Range invented[kValueSlots] = {};  ///< Each slot's part of `invented_values`.

  [[nodiscard]] THRONG_HD int name_slot() const { return search_slots - 1; }
  [[nodiscard]] THRONG_HD SlotSet askable() const { return bit(name_slot()) - 1; }
  [[nodiscard]] THRONG_HD SlotSet bookable() const { return (bit(booking_slots) - 1) << kFirstBookingSlot; }
  [[nodiscard]] THRONG_HD int row_words() const { return ceil_div(row_count, 64); }
  /// The part of the state vector before the word counts.
  [[nodiscard]] THRONG_HD constexpr int tracked_width() const {
    constexpr int kEventCounts = 7;
    return kUserActs + search_slots + 2 * request_slots + booking_slots + kActions + kEventCounts;
  }
  [[nodiscard]] THRONG_HD int state_width() const { return tracked_width() + state_words; }

  /// System sentences are numbered by act, then by the slots asked or the row spoken of.
  [[nodiscard]] THRONG_HD int sentence_of(const SystemTurn& turn) const {
    constexpr int kBookingQuestions = kSystemActs + (1 << kMaxSearchSlots);
    constexpr int kRowSentences = kBookingQuestions + (1 << kMaxBookingSlots);
    if (turn.act == SystemAct::kAskType) return kSystemActs + turn.asked;
    if (turn.act == SystemAct::kAskReservationInfo)
      return kBookingQuestions + (turn.asked >> kFirstBookingSlot);
    if (turn.act == SystemAct::kPresentResult) return kRowSentences + turn.row;
    if (turn.act == SystemAct::kProvideInfo) return kRowSentences + row_count + turn.row;
    return index_of(turn.act);
  }
  [[nodiscard]] THRONG_HD int system_sentences() const {
    return sentence_of({SystemAct::kProvideInfo, 0, row_count});
  }
};

template <template <class> class Array>
struct TaskArrays : TaskShape {
  Array<Goal> goals;
  Array<ValueId> cells;  ///< [row][kMaxSearchSlots]
  Array<int32_t>
      row_set_of;  ///< [value][kMaxSearchSlots]: where the rows with that value start in `row_sets`.
  Array<uint64_t> row_sets;  ///< Bit sets of `row_words()` words. The first is empty.
  Array<Token> tokens;
  Array<int32_t> pieces;
  Array<Phrase> values;
  Array<Phrase> sentences;
  Array<TrieNode> trie;
  Array<CountCue> count_cues;  ///< The first that matches decides.
  Array<Wording> wordings;     ///< [user]
  Array<int32_t> menus;        ///< [user][system sentence][user act]: where that act's `choices` start.
  Array<Range> choices;        ///< For each set of slots, its `candidates`.
  Array<Candidate> candidates;
  Array<ValueId> invented_values;
};

template <class T>
using ConstPointer = const T*;
template <class T>
using HostArray = std::vector<T>;

using TaskView = TaskArrays<ConstPointer>;
using TaskTables = TaskArrays<HostArray>;

/// A view in which each array lies where `place(name, array)` has put it.
template <class Place>
TaskView view_of(const TaskTables& tables, Place place) {
  return {tables,
          place("goals", tables.goals),
          place("cells", tables.cells),
          place("row_set_of", tables.row_set_of),
          place("row_sets", tables.row_sets),
          place("tokens", tables.tokens),
          place("pieces", tables.pieces),
          place("values", tables.values),
          place("sentences", tables.sentences),
          place("trie", tables.trie),
          place("count_cues", tables.count_cues),
          place("wordings", tables.wordings),
          place("menus", tables.menus),
          place("choices", tables.choices),
          place("candidates", tables.candidates),
          place("invented_values", tables.invented_values)};
}

inline TaskView host_view(const TaskTables& tables) {
  return view_of(tables, [](const char* /*name*/, const auto& array) { return array.data(); });
}

}  // namespace throng
