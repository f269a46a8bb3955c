// What the generation engine keeps in device memory between steps.
//
// A request holds a *seat* while it runs. A step sends *rows*, one for each token, through the model; a
// *tile* is a few neighbouring rows of one seat, and a *pick* is a row whose next token is chosen or scored.
#pragma once

#include <cstdint>

#include "core/portable.hpp"
#include "nn/decode/request.hpp"

namespace throng::decode {

constexpr int kPageTokens = 16;
constexpr int kTileRows = 16;
/// The rows of a step on the low-latency path: one token and up to seven drafts.
constexpr int kFewRows = 8;
constexpr int kMostDrafts = kTileRows - 1;

/// Counts of one seat or of a whole step; as a running sum, where a seat's own begin.
struct StepSize {
  int32_t rows = 0;
  int32_t picks = 0;
  int32_t tiles = 0;
  int32_t live = 0;  ///< Seats that have not finished.

  THRONG_HD StepSize operator+(const StepSize& other) const {
    return {rows + other.rows, picks + other.picks, tiles + other.tiles, live + other.live};
  }
};

/// A predicted token, and the kind of evidence behind it.
struct Guess {
  int32_t token;
  int32_t kind;
};

struct Seat {
  int32_t request = 0;
  int32_t score_from = 0;
  int32_t length = 0;
  int32_t cached = 0;  ///< The leading tokens whose keys and values are stored.
  int32_t stage = 0;   ///< `kMostStages` once no more tokens will be generated.
  int32_t remaining = 0;
  int32_t forced_used = 0;
  int32_t rows = 0;  ///< In the planned step, as are the next two.
  int32_t first_pick = 0;
  int32_t picks = 0;
  int32_t guess_count = 0;
  int32_t drafts = 0;  ///< The leading guesses that are worth a row each.
  Guess guesses[kMostDrafts + 1] = {};

  [[nodiscard]] THRONG_HD bool generating() const { return stage < GenerationRequest::kMostStages; }
  [[nodiscard]] THRONG_HD bool finished() const { return !generating() && cached >= length - 1; }
};

struct Admission {
  int32_t seat;
  int32_t request;
  int32_t cached;
};

/// Copies the first `tokens` of a page, in all layers.
struct PageCopy {
  int32_t from;
  int32_t to;
  int32_t tokens;
};

struct Tile {
  int32_t seat;
  int32_t row;
  int32_t rows;
  int32_t position;  ///< Of the first row.
};

struct Pick {
  Sampling sampling;
  RandomKey key;
  int32_t token;  ///< The one to score; or -1, which is replaced by the one chosen.
  float log_prob;
};

/// All that the host reads between steps.
struct Progress {
  StepSize planned;
  uint32_t steps;
  uint32_t log_size;
  uint32_t not_finite;  ///< Set when a pick meets a NaN or an infinity.
  uint32_t rows;        ///< This and the later counters run from the start of a call.
  uint32_t generated;
  uint32_t drafted;
  uint32_t accepted;
};

/// What the host writes. It is in device memory so that one graph serves every call.
struct Call {
  GenerationBatch batch;
  int32_t capacity;  ///< The longest sequence.
  int32_t queued;    ///< The length of `State::queue`.

  [[nodiscard]] THRONG_HD int64_t offset(const Seat& seat) const {
    return int64_t{seat.request} * batch.stride;
  }
};

struct GuessRecord {
  uint32_t made;
  uint32_t right;
};

/// What work costs on a device, in units of one more row in a step.
struct StepCosts {
  float step;           ///< Reading the weights, and launching.
  float context_token;  ///< Reading one token's keys and values.
};

struct State {
  const Call* call;
  Progress* progress;
  Seat* seats;
  const int32_t* queue;  ///< The seats in use, in the order of their admission.
  const int32_t* pages;  ///< [seat][pages_a_seat]
  int32_t pages_a_seat;
  /// For each seat that has finished: the seat, `cached`, and the cached tokens that follow its prompt.
  int32_t* log;

  int32_t* row_tokens;
  int32_t* row_positions;
  int32_t* row_cells;  ///< page * kPageTokens + place in the page
  Tile* tiles;
  Pick* picks;
  int32_t* pick_rows;

  int32_t most_drafts;
  uint64_t* ngrams;
  GuessRecord* guess_records;
  StepCosts costs;

  [[nodiscard]] THRONG_HD const int32_t* pages_of(int seat) const {
    return pages + int64_t{seat} * pages_a_seat;
  }
};

THRONG_HD constexpr int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
THRONG_HD constexpr int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

THRONG_HD bool is_stop(const GenerationStage& stage, int32_t token) {
  bool found = false;
  for (const int32_t stop : stage.stops) found = found || stop == token;
  return found;
}

}  // namespace throng::decode
