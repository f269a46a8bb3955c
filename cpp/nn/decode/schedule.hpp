// The life of a seat, as host-and-device rules: admitted, then planned and advanced step by step.
//
// Seats get rows strictly in the order of their admission. So when a seat has a row, every earlier seat has
// all the rows that it wants, and a prefix that they share is stored before the later one reads it.
#pragma once

#include "nn/decode/drafts.hpp"
#include "nn/decode/state.hpp"

namespace throng::decode {

THRONG_HD void end_stage(const Call& call, Seat& seat, Finish finish) {
  GenerationResult& result = call.batch.results[seat.request];
  do {
    result.stage_ends[seat.stage] = seat.length;
    result.finishes[seat.stage++] = finish;
  } while (finish == Finish::kContext && seat.generating());
  result.length = seat.length;
}

/// Appends forced tokens until a stage needs the model, or none is left.
THRONG_HD void begin_stage(const Call& call, Seat& seat) {
  const GenerationBatch& batch = call.batch;
  while (seat.generating()) {
    const GenerationStage& stage = batch.requests[seat.request].stages[seat.stage];
    if (stage.forced > call.capacity - seat.length) {
      end_stage(call, seat, Finish::kContext);
      return;
    }
    for (int i = 0; i < stage.forced; ++i) {
      batch.tokens[call.offset(seat) + seat.length++] =
          batch.forced[int64_t{seat.request} * batch.forced_stride + seat.forced_used++];
    }
    seat.remaining = stage.max_new;
    if (stage.max_new > 0 && seat.length < call.capacity) return;
    end_stage(call, seat, stage.max_new > 0 ? Finish::kContext : Finish::kLimit);
  }
}

THRONG_HD void log_finish(const State& state, int index) {
  const Seat& seat = state.seats[index];
  const int prompt = state.call->batch.requests[seat.request].length;
  const int count = larger(seat.cached - prompt, 0);
  const int32_t* tokens = state.call->batch.tokens + state.call->offset(seat) + prompt;
  int32_t* entry = state.log + atomic_add(&state.progress->log_size, 2 + count);
  entry[0] = index;
  entry[1] = seat.cached;
  for (int i = 0; i < count; ++i) entry[2 + i] = tokens[i];
}

THRONG_HD void admit(const State& state, const Admission& admission) {
  const GenerationRequest& request = state.call->batch.requests[admission.request];
  Seat& seat = state.seats[admission.seat];
  seat = {admission.request, request.score_from, request.length, admission.cached};
  begin_stage(*state.call, seat);
  if (seat.finished()) log_finish(state, admission.seat);
}

/// The last token needs a row only if another is to follow it.
THRONG_HD int wanted_rows(const Seat& seat) {
  return seat.length - seat.cached + (seat.generating() ? seat.drafts : -1);
}

/// A seat's part of a step that has `room` rows left, which may be negative.
THRONG_HD StepSize share_of(const Seat& seat, int room) {
  const int rows = larger(0, smaller(wanted_rows(seat), room));
  const int first_picked = larger(seat.cached, smaller(seat.length, seat.score_from) - 1);
  return {rows, larger(0, seat.cached + rows - first_picked), ceil_div(rows, kTileRows),
          seat.finished() ? 0 : 1};
}

/// Writes a seat's rows, tiles and picks from `start` on.
THRONG_HD void place(const State& state, int index, const StepSize& share, const StepSize& start) {
  Seat& seat = state.seats[index];
  seat.rows = share.rows;
  seat.first_pick = start.picks;
  seat.picks = share.picks;
  const int cached = seat.cached;
  const int length = seat.length;
  const int32_t* tokens = state.call->batch.tokens + state.call->offset(seat);
  const int32_t* pages = state.pages_of(index);
  for (int i = 0; i < share.rows; ++i) {
    const int position = cached + i;
    state.row_tokens[start.rows + i] =
        position < length ? tokens[position] : seat.guesses[position - length].token;
    state.row_positions[start.rows + i] = position;
    state.row_cells[start.rows + i] = pages[position / kPageTokens] * kPageTokens + position % kPageTokens;
  }
  for (int i = 0; i < share.tiles; ++i) {
    const int first = i * kTileRows;
    state.tiles[start.tiles + i] = {index, start.rows + first, smaller(kTileRows, share.rows - first),
                                    cached + first};
  }
  const GenerationRequest& request = state.call->batch.requests[seat.request];
  for (int i = 0; i < share.picks; ++i) {
    const int row = share.rows - share.picks + i;
    const int target = cached + row + 1;
    state.pick_rows[start.picks + i] = start.rows + row;
    state.picks[start.picks + i] = {request.sampling, request.key.at(target),
                                    target < length ? tokens[target] : -1, 0};
  }
}

/// Runs on one thread, once every seat is placed.
THRONG_HD void close_plan(const State& state, const StepSize& total) {
  state.progress->planned = total;
  ++state.progress->steps;
}

/// Appends the chosen tokens for as long as the drafts before them were right.
THRONG_HD void take_tokens(const State& state, Seat& seat, const Pick* picks, int count) {
  const Call& call = *state.call;
  int32_t* tokens = call.batch.tokens + call.offset(seat);
  const GenerationStage stage = call.batch.requests[seat.request].stages[seat.stage];
  Suffix suffix(tokens, seat.length);
  int taken = 0;
  bool stopped = false;
  bool ended = false;
  do {
    const Pick& pick = picks[taken];
    if (state.most_drafts > 0) learn_token(state, seat, taken, suffix, pick.token);
    suffix.push(pick.token);
    if (call.batch.log_probs != nullptr)
      call.batch.log_probs[call.offset(seat) + seat.length] = pick.log_prob;
    tokens[seat.length++] = pick.token;
    --seat.remaining;
    ++taken;
    stopped = is_stop(stage, pick.token);
    ended = stopped || seat.remaining == 0 || seat.length == call.capacity;
  } while (!ended && taken < count && seat.guesses[taken - 1].token == picks[taken - 1].token);
  seat.cached = seat.length - 1;
  atomic_add(&state.progress->generated, taken);
  atomic_add(&state.progress->drafted, count - 1);
  atomic_add(&state.progress->accepted, taken - 1);
  if (!ended) return;
  const Finish unstopped = seat.remaining == 0 ? Finish::kLimit : Finish::kContext;
  end_stage(call, seat, stopped ? Finish::kStop : unstopped);
  begin_stage(call, seat);
}

/// Takes in the picks of the step that has just run.
THRONG_HD void advance(const State& state, int index) {
  Seat& seat = state.seats[index];
  if (seat.rows == 0) return;
  atomic_add(&state.progress->rows, seat.rows);
  seat.cached += seat.rows;
  const Pick* picks = state.picks + seat.first_pick;
  const int first_target = seat.cached - seat.picks + 1;
  const int scored = smaller(seat.picks, seat.length - first_target);
  for (int i = 0; i < scored; ++i)
    state.call->batch.log_probs[state.call->offset(seat) + first_target + i] = picks[i].log_prob;
  if (scored < seat.picks) take_tokens(state, seat, picks + scored, seat.picks - scored);
  seat.guess_count = seat.drafts = 0;
  if (seat.finished()) log_finish(state, index);
}

}  // namespace throng::decode
