// The layers of recurrent decoders, computed in fp32. Their rows are laid out by `Steps`: all steps at once
// when the inputs are known, or one step at a time when each input depends on the last output.
#pragma once

#include <span>

#include "nn/step_ops.hpp"
#include "nn/tape.hpp"

namespace throng {

/// For sentences of these lengths, longest first.
Steps steps_of(std::span<const int> lengths);
Steps single_step(int sentences);

/// A one-directional GRU: the state after each row. `gates` is a `linear` of the inputs; its columns, the
/// rows of the fp32 `weight` and the columns of the fp32 `bias` are ordered [gate][unit]. Sentence `i` starts
/// from row `i` of `initial`, which may have rows to spare.
Var gru(Tape& tape, const Var& gates, const Var& initial, const Var& weight, const Var& bias,
        const Steps& steps);

/// The sentences that a decoder attends to, laid end to end: its sentence `i` sees the rows from `offsets[i]`
/// up to `offsets[i + 1]`.
struct Sources {
  const int32_t* offsets = nullptr;  ///< In device memory.
  int longest = 0;
};

/// Each query's dot products with the keys of its source: `longest` fp32 columns, with zeros past the end.
Var dot_scores(Tape& tape, const Var& queries, const Steps& steps, const Var& keys, const Sources& sources);

/// The mean of each row's source in `values`, weighted by the softmax of `scores`. An empty source gives
/// zeros.
Var attend(Tape& tape, const Var& scores, const Steps& steps, const Var& values, const Sources& sources);

/// Writes the column of each row's largest score to device memory. It has no gradient.
void choose_greedily(Tape& tape, const Var& scores, int32_t* columns);

}  // namespace throng
