// Reductions in a fixed order, whose result every thread gets.
#pragma once

#include <cmath>

namespace throng::kernels {

struct SumOf {
  static constexpr float kIdentity = 0.0F;
  __device__ static float join(float a, float b) { return a + b; }
};

struct MaxOf {
  static constexpr float kIdentity = -INFINITY;
  __device__ static float join(float a, float b) { return fmaxf(a, b); }
};

/// Over each aligned group of `kLanes` lanes.
template <class Op, int kLanes = 32>
__device__ inline float reduce_lanes(float value) {
#pragma unroll
  for (int offset = kLanes / 2; offset > 0; offset /= 2)
    value = Op::join(value, __shfl_xor_sync(~0U, value, offset));
  return value;
}

/// Over a one-dimensional block of whole warps. It may be called again at once.
template <class Op>
__device__ inline float reduce_block(float value) {
  __shared__ float of_warp[32];
  const unsigned lane = threadIdx.x % 32;
  value = reduce_lanes<Op>(value);
  if (lane == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = lane < blockDim.x / 32 ? of_warp[lane] : Op::kIdentity;
  __syncthreads();
  return reduce_lanes<Op>(value);
}

}  // namespace throng::kernels
