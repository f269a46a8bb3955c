// Decoders that attend additively and copy, computed in fp32. Their sentences lie end to end, as their
// sources' do, so one decoder's states can be the next one's source. nn/attentive_ops.hpp has the maths.
#pragma once

#include <array>
#include <vector>

#include "nn/decoder_layers.hpp"
#include "nn/gru.hpp"
#include "nn/layers.hpp"

namespace throng {

struct AttendedSource {
  Sources rows;
  Var keys;
  Var values;
};

/// All are fp32, and matrices are [inputs][outputs].
struct AttentiveWeights {
  Var recurrent;  ///< From the state to the three products, and then to a query for each source.
  Var bias;
  Var context = {};  ///< From the contexts to the input gates.
  Var vectors = {};  ///< A row for each source.
};

/// For each row, the state after it and then each source's context. `gates` is a `linear` of the inputs, and
/// sentence `i` starts from row `i` of `initial`. With no sources this is a plain GRU, run in one operation.
Var attentive_gru(Tape& tape, const Var& gates, const Var& initial, const AttentiveWeights& weights,
                  std::vector<AttendedSource> sources, const PackedSentences& sentences);

struct CopiedSource {
  Sources rows;
  Var keys;
  const int32_t* words = nullptr;  ///< In device memory: what each row copies.
};

/// As `cross_entropy`, for words that may also be copied. Every row has a target among the logits.
Var copy_loss(Tape& tape, const Var& logits, const Var& states, std::array<CopiedSource, 2> sources,
              const PackedSentences& sentences, const Targets& targets);

}  // namespace throng
