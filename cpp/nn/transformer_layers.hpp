// The fused layers of a transformer. Rows are packed tokens.
#pragma once

#include "nn/layers.hpp"

namespace throng {

struct Normalized {
  Var sum;  ///< The residual stream, in fp32.
  Var out;
};

/// sum = residual + dropout(branch), and its layer norm. `residual` may be absent.
Normalized add_norm(Tape& tape, const Var& residual, const Var& branch, float dropout, const Var& gain,
                    const Var& bias, float epsilon);

Var attention(Tape& tape, const Var& qkv, const AttentionMask& mask, int heads, float scale, float dropout);

/// GELU of a linear layer whose weight is [inputs, outputs].
Var linear_gelu(Tape& tape, const Var& x, const Var& weight, const Var& bias);

/// `cross_entropy` of the logits x weight^T, of which the first `classes` count. They exist only for a band
/// of rows at a time, and become their own gradient in place. Zero for `band_rows` chooses by memory.
Var output_loss(Tape& tape, const Var& x, const Var& weight, int64_t classes, const Targets& targets,
                int64_t band_rows = 0);

}  // namespace throng
