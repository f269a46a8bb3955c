// Slot extraction by rule: times, then lexicon phrases, then numbers beside cue words. It sees tokens only,
// never the slots that the user meant.
#pragma once

#include "dialogue/speech.hpp"

namespace throng {

struct Mentions {
  ValueId values[kValueSlots];  ///< The last value mentioned, for the slots in `slots`.
  SlotSet slots = 0;
};

class Extractor {
 public:
  THRONG_HD Extractor(const TaskView& task, Utterance& utterance) : task_(task), text_(utterance) {}

  /// Returns the values found, and leaves the utterance delexicalised.
  THRONG_HD Mentions run() {
    uint64_t numbers = 0;
    uint64_t phrase_starts = 0;
    for (int at = 0; at < text_.length; ++at) {
      const Token& token = task_.tokens[text_.tokens[at]];
      if (token.is_time && task_.time_slot != kNone) {
        mark(at, 1, task_.marks[task_.time_slot], task_.time_slot, token.value);
        continue;
      }
      if (token.is_number) numbers |= position(at);
      if (token.trie_node != kNone) phrase_starts |= position(at);
    }
    // A phrase that is one bare number comes last, so that "4 people" is a count where "4" is also a rating.
    mark_phrases(phrase_starts, numbers);
    for (uint64_t left = numbers & ~marked_; left != 0; left &= left - 1) mark_count(lowest_bit(left));
    if ((phrase_starts & numbers) != 0) mark_phrases(phrase_starts & numbers, 0);
    if (absorbed_ != 0) close_gaps();
    return mentions_;
  }

 private:
  struct Match {
    int start = 0;
    int length = 0;
    int node = kNone;
    int characters = 0;
  };

  static THRONG_HD uint64_t position(int at) { return uint64_t{1} << at; }

  THRONG_HD void mark(int start, int length, int32_t token, int slot, ValueId value) {
    const uint64_t span = (~uint64_t{0} >> (64 - length)) << start;
    marked_ |= span;
    absorbed_ |= span & ~position(start);
    text_.tokens[start] = token;
    if (slot == kNone || (has_bit(mentions_.slots, slot) && mentioned_at_[slot] > start)) return;
    mentions_.slots |= bit(slot);
    mentions_.values[slot] = value;
    mentioned_at_[slot] = static_cast<uint8_t>(start);
  }

  [[nodiscard]] THRONG_HD int child_of(int node, int32_t token) const {
    Range range = task_.trie[node].children;
    while (range.count > 0) {
      const int half = range.count / 2;
      const int32_t found = task_.trie[range.first + half].token;
      if (found == token) return range.first + half;
      range =
          found < token ? Range{range.first + half + 1, range.count - half - 1} : Range{range.first, half};
    }
    return kNone;
  }

  /// The longest phrase at `start` that touches no mark.
  [[nodiscard]] THRONG_HD Match match_at(int start) const {
    Match match;
    int node = task_.tokens[text_.tokens[start]].trie_node;
    for (int end = start + 1; node != kNone; ++end) {
      const TrieNode& entry = task_.trie[node];
      if (entry.mark != kNone && (start == 0 || text_.tokens[start - 1] != entry.not_after)) {
        match = {start, end - start, node, entry.characters};
      }
      if (end == text_.length || (marked_ & position(end)) != 0) break;
      node = child_of(node, text_.tokens[end]);
    }
    return match;
  }

  /// Marks the longest phrases, in characters, first. A phrase of one token at a position in `put_off` is
  /// left.
  THRONG_HD void mark_phrases(uint64_t starts, uint64_t put_off) {
    while ((starts &= ~marked_) != 0) {
      Match longest;
      for (uint64_t left = starts; left != 0; left &= left - 1) {
        const Match match = match_at(lowest_bit(left));
        if (match.node == kNone || (match.length == 1 && (put_off & position(match.start)) != 0)) {
          starts &= ~position(lowest_bit(left));
        } else if (match.characters > longest.characters) {
          longest = match;
        }
      }
      if (longest.node == kNone) return;
      const TrieNode& entry = task_.trie[longest.node];
      mark(longest.start, longest.length, entry.mark, entry.slot, entry.value);
    }
  }

  [[nodiscard]] THRONG_HD bool reads(int at, Range words) const {
    if (at < 0 || at + words.count > text_.length) return false;
    for (int i = 0; i < words.count; ++i) {
      if (text_.tokens[at + i] != task_.pieces[words.first + i]) return false;
    }
    return true;
  }

  THRONG_HD void mark_count(int at) {
    for (int i = 0; i < task_.count_cue_count; ++i) {
      const CountCue& cue = task_.count_cues[i];
      if (!reads(at - cue.before.count, cue.before) || !reads(at + 1, cue.after)) continue;
      if (cue.accepts) mark(at, 1, task_.marks[cue.slot], cue.slot, task_.tokens[text_.tokens[at]].value);
      return;
    }
  }

  THRONG_HD void close_gaps() {
    int length = 0;
    for (int at = 0; at < text_.length; ++at) {
      if ((absorbed_ & position(at)) == 0) text_.tokens[length++] = text_.tokens[at];
    }
    text_.length = length;
  }

  const TaskView& task_;
  Utterance& text_;
  uint64_t marked_ = 0;
  uint64_t absorbed_ = 0;  ///< The tokens of a phrase after its first.
  Mentions mentions_{};
  uint8_t mentioned_at_[kValueSlots] = {};
};

}  // namespace throng
