// Attention over the generator's cache. On the CPU a page holds a head's keys as [head_width][kPageTokens],
// so that a vector has one element of many keys.
#pragma once

#include "nn/decode/ops.hpp"

namespace throng::cpu {

/// Puts the keys and values of the planned rows of `qkv` in their cells.
void store_keys_and_values(const decode::State& state, const Tensor& qkv, const decode::KeyValues& cache);

/// A row's result does not depend on the others of its tile.
void attend(const decode::State& state, const decode::PagedAttention& attention);

}  // namespace throng::cpu
