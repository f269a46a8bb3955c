// Drafts for speculative decoding, as host-and-device rules.
//
// A guess comes from the longer of two matches of the latest tokens: earlier in the same sequence, which
// catches copying, or in a table of the n-grams that any request has generated, which catches formulas.
// Guesses of each kind are marked against what the model then says, and a guess gets a row only if the
// chance that it is reached and right outweighs the row's cost. Drafts change the speed and nothing else.
#pragma once

#include "nn/decode/state.hpp"

namespace throng::decode {

constexpr int kLongestMatch = 8;
constexpr int kNgramOrders = 4;  // Of 1, 2, 4 and 8 tokens.
constexpr int kNgramSlots = 1 << 20;
constexpr int kGuessKinds = kLongestMatch + 2 * kNgramOrders;
/// An entry holds the step that wrote it, and so the latest is the largest.
constexpr uint32_t kNgramSteps = 1U << 23;

/// The latest tokens of a sequence, newest first, with -1 before its start.
struct Suffix {
  int32_t tokens[kLongestMatch];

  THRONG_HD Suffix(const int32_t* sequence, int length) {
    for (int i = 0; i < kLongestMatch; ++i) tokens[i] = i < length ? sequence[length - 1 - i] : -1;
  }

  THRONG_HD void push(int32_t token) {
    for (int i = kLongestMatch - 1; i > 0; --i) tokens[i] = tokens[i - 1];
    tokens[0] = token;
  }

  THRONG_HD void hash(uint64_t (&by_order)[kNgramOrders]) const {
    RandomKey key{0};
    int used = 0;
    for (int order = 0; order < kNgramOrders; ++order) {
      for (; used < (1 << order); ++used) key = key.at(int64_t{tokens[used]} + 1);
      by_order[order] = key.bits;
    }
  }
};

/// The bits of a table entry, from the top: step (23), hash tag (16), whether it was foreseen (1), token
/// (24).
struct Ngram {
  static THRONG_HD uint64_t tag(uint64_t hash) { return (hash >> 48) | 1U; }
  static THRONG_HD uint64_t pack(uint32_t step, uint64_t hash, bool foreseen, int32_t token) {
    return uint64_t{step} << 41 | tag(hash) << 25 | static_cast<uint64_t>(foreseen) << 24 |
           static_cast<uint32_t>(token);
  }
  static THRONG_HD bool matches(uint64_t entry, uint64_t hash) {
    return ((entry >> 25) & 0xffffU) == tag(hash);
  }
  static THRONG_HD int foreseen(uint64_t entry) { return static_cast<int>((entry >> 24) & 1U); }
  static THRONG_HD int32_t token(uint64_t entry) { return static_cast<int32_t>(entry & 0xffffffU); }
};

/// Learns from the token that a seat has generated after `suffix`, which is its `index`th in this step.
THRONG_HD void learn_token(const State& state, const Seat& seat, int index, const Suffix& suffix,
                           int32_t token) {
  const bool foreseen = index < seat.guess_count && seat.guesses[index].token == token;
  if (index < seat.guess_count) {
    GuessRecord& record = state.guess_records[seat.guesses[index].kind];
    atomic_add(&record.made, 1);
    if (foreseen) atomic_add(&record.right, 1);
  }
  uint64_t hashes[kNgramOrders];
  suffix.hash(hashes);
  for (const uint64_t hash : hashes) {
    // The maximum does not depend on the order of the seats, so a run can be repeated exactly.
    atomic_raise(&state.ngrams[hash % kNgramSlots],
                 Ngram::pack(state.progress->steps, hash, foreseen, token));
  }
}

/// Keeps the records short, so that they follow a change of text or of weights.
THRONG_HD void fade(GuessRecord& record) {
  constexpr uint32_t kMemory = 1024;
  if (record.made > kMemory) record = {record.made / 2, record.right / 2};
}

/// An earlier occurrence of a sequence's end. The larger is the longer, and then the later.
struct Echo {
  static constexpr int kPlaceBits = 24;
  int32_t bits = 0;

  [[nodiscard]] THRONG_HD int length() const { return bits >> kPlaceBits; }
  /// The position of the token that followed.
  [[nodiscard]] THRONG_HD int next() const { return bits & ((1 << kPlaceBits) - 1); }
  static THRONG_HD Echo of(int length, int next) { return {length << kPlaceBits | next}; }
};

THRONG_HD bool wants_guesses(const State& state, const Seat& seat) {
  return state.most_drafts > 0 && seat.rows > 0 && seat.generating() && seat.cached == seat.length - 1;
}

/// The best among every `lanes`th place. Threads that share the search take the largest of their results.
THRONG_HD Echo find_echo(const State& state, const Seat& seat, int lane, int lanes) {
  const int32_t* tokens = state.call->batch.tokens + state.call->offset(seat);
  const int end = seat.length;
  const int32_t last = tokens[end - 1];
  Echo best;
  for (int next = 1 + lane; next < end; next += lanes) {
    if (tokens[next - 1] != last) continue;
    int length = 1;
    while (length < smaller(kLongestMatch, next) && tokens[next - 1 - length] == tokens[end - 1 - length])
      ++length;
    best.bits = larger(best.bits, Echo::of(length, next).bits);
  }
  return best;
}

/// From the longest n-gram in the table that is longer than `to_beat`; else the token is -1.
THRONG_HD Guess look_up(const State& state, const Suffix& suffix, int to_beat) {
  uint64_t hashes[kNgramOrders];
  suffix.hash(hashes);
  Guess guess = {-1, 0};
  for (int order = 0; order < kNgramOrders; ++order) {
    const uint64_t entry = state.ngrams[hashes[order] % kNgramSlots];
    if ((1 << order) > to_beat && Ngram::matches(entry, hashes[order]))
      guess = {Ngram::token(entry), kLongestMatch + 2 * order + Ngram::foreseen(entry)};
  }
  return guess;
}

THRONG_HD void make_guesses(const State& state, Seat& seat, Echo echo) {
  const Call& call = *state.call;
  const int32_t* tokens = call.batch.tokens + call.offset(seat);
  const GenerationStage stage = call.batch.requests[seat.request].stages[seat.stage];
  const int length = seat.length;
  const int most = smaller(state.most_drafts, smaller(seat.remaining, call.capacity - length) - 1);
  // A right draft saves the seat a step: its row, its share of the step, and a pass over its context.
  float gain = 1 + state.costs.step / static_cast<float>(state.progress->planned.live) +
               state.costs.context_token * static_cast<float>(length);
  Suffix suffix(tokens, length);
  for (int index = 0;; ++index) {
    Guess guess = look_up(state, suffix, echo.length());
    const int32_t echoed = echo.length() > 0 ? tokens[echo.next()] : -1;
    if (guess.token < 0) guess = {echoed, echo.length() - 1};
    if (guess.token < 0) return;
    seat.guesses[index] = guess;
    seat.guess_count = index + 1;
    const GuessRecord record = state.guess_records[guess.kind];
    gain *= static_cast<float>(record.right + 1) / static_cast<float>(record.made + 2);
    if (index == most || gain <= 1 || is_stop(stage, guess.token)) return;
    seat.drafts = index + 1;
    suffix.push(guess.token);
    const bool goes_on = guess.token == echoed && echo.next() + 1 < length;
    echo = goes_on ? Echo::of(smaller(echo.length() + 1, kLongestMatch), echo.next() + 1) : Echo{};
  }
}

}  // namespace throng::decode
