// How the classifier's inference kernels lay out their data.
//
// Products run as mma.m16n8k16 with weights on the left and sentences on the right, so the unit of work is a
// *group* of 16 hidden units of one direction, with its three gates, by an *octet* of 8 sentences. Hidden
// units are padded with zeros to `tiles` times 16, and group = direction * tiles + tile.
//
// Sentences are sorted, longest first. A *slab* is one octet at one position; slabs are numbered by position
// and then by octet, and exist only where the octet's longest sentence has a token.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "nn/gru_ops.hpp"

namespace throng::kernels {

constexpr int kGruTile = 16;
constexpr int kGruOctet = 8;

/// A group's weights for 16 inputs: per gate, each lane's four registers of the mma's left operand.
/// Matrices are [group][input tile]. The rows of r and z are halved, as sigmoid(x) = (1 + tanh(x / 2)) / 2.
struct alignas(16) GruWeightTile {
  __half fragments[kGruGates][32][8];
};

/// A group's input gates for one token, as pairs of units (i, i + 8), which is how a lane holds its sums.
/// Those of r and z are halved and include the recurrent bias. Arrays are [row][group].
struct alignas(32) GruGateTile {
  struct alignas(8) Sigmoids {
    __half2_raw reset;
    __half2_raw update;
  };
  Sigmoids sigmoids[8];
  __half2_raw candidates[8];
};

/// A group's states for an octet: [unit][sentence]. Arrays are [slab][group].
struct alignas(16) GruStateTile {
  __half2_raw pairs[kGruTile * kGruOctet / 2];
};

/// The sorted batch, in device memory.
struct GruSchedule {
  int32_t* order = nullptr;       ///< [count]: the batch's rows, longest first.
  int32_t* lengths = nullptr;     ///< [count], in that order.
  int32_t* first_slab = nullptr;  ///< [stride + 1], by position; the last is the number of slabs.
  int32_t* taken = nullptr;       ///< [layer][direction]: counters from which blocks draw their next octets.
};

}  // namespace throng::kernels
