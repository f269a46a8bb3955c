// Tensor-core products of one warp.
#pragma once

#include <vector_types.h>

#include <cstdint>

namespace throng::kernels {

/// sums[16][8] += a[16][16] b[16][8], in the fragments of PTX's m16n8k16. A word holds two bf16.
__device__ inline void mma_bf16(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

}  // namespace throng::kernels
