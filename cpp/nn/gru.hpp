// A bidirectional GRU layer on the tape. nn/gru_ops.hpp has the maths.
#pragma once

#include "nn/tape.hpp"

namespace throng {

/// Sentences laid end to end: sentence `i` has the rows from `offsets[i]` up to `offsets[i + 1]`.
struct PackedSentences {
  const int32_t* offsets = nullptr;  ///< In device memory.
  int count = 0;
};

struct GruOutput {
  Var states;  ///< A row for each token: the forward direction's units, then the backward one's.
  Var finals;  ///< Likewise for each sentence; zeros for an empty one.
};

/// The recurrence, computed in fp32. `gates` is a `linear` of the inputs; its columns, the rows of the fp32
/// `weight` and the columns of the fp32 `bias` are ordered [direction][gate][unit].
GruOutput bidirectional_gru(Tape& tape, const Var& gates, const Var& weight, const Var& bias,
                            const PackedSentences& sentences);

}  // namespace throng
