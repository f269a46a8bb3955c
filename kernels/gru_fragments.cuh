// Tensor-core steps on the tiles of gru_layout.hpp.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/gru_layout.hpp"

namespace throng::kernels {

/// A lane's share of a `GruWeightTile`.
struct GruWeights {
  uint4 gates[kGruGates];
};

/// A lane's share of a group's sums for an octet. With unit = lane / 4 and sentence = lane % 4 * 2, a gate's
/// four are (unit, sentence), (unit, sentence + 1), (unit + 8, sentence) and (unit + 8, sentence + 1).
struct GruSums {
  float gates[kGruGates][4];

  __device__ void start(int gate, float low_unit, float high_unit) {
    gates[gate][0] = gates[gate][1] = low_unit;
    gates[gate][2] = gates[gate][3] = high_unit;
  }

  __device__ void add_product(const GruWeights& weights, uint2 states) {
#pragma unroll
    for (int gate = 0; gate < kGruGates; ++gate) {
      const uint4 w = weights.gates[gate];
      float* sum = gates[gate];
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
          "{%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(w.x), "r"(w.y), "r"(w.z), "r"(w.w), "r"(states.x), "r"(states.y));
    }
  }
};

__device__ inline GruWeights load_weights(const GruWeightTile& tile, int lane) {
  GruWeights weights;
#pragma unroll
  for (int gate = 0; gate < kGruGates; ++gate) {
    weights.gates[gate] = *reinterpret_cast<const uint4*>(tile.fragments[gate][lane]);
  }
  return weights;
}

/// A tile in shared memory, as the mma's right operand.
__device__ inline uint2 load_states(const GruStateTile& tile, int lane) {
  const auto row = static_cast<uint32_t>(__cvta_generic_to_shared(&tile.pairs[lane % kGruTile * 4]));
  uint2 states;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
               : "=r"(states.x), "=r"(states.y)
               : "r"(row)
               : "memory");
  return states;
}

/// Starts the copy of the `piece`-th 16 bytes from global to shared memory.
__device__ inline void copy_piece(void* to, const void* from, int piece) {
  __pipeline_memcpy_async(static_cast<uint4*>(to) + piece, static_cast<const uint4*>(from) + piece, 16);
}

}  // namespace throng::kernels
