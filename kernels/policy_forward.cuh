// The policy's forward pass for one state, by a group of eight lanes. A lane holds eight of the 64 hidden
// units as two float4, so that the group reads a weight row as two whole cache lines.
#pragma once

#include "rl/policy.hpp"

namespace throng::kernels {

constexpr int kGroupLanes = 8;

struct Slice {
  float4 low{};
  float4 high{};

  static __device__ Slice load(const float* row, int lane) {
    const auto* quads = reinterpret_cast<const float4*>(row);
    return {quads[lane], quads[kGroupLanes + lane]};
  }

  __device__ void store(float* row, int lane) const {
    auto* quads = reinterpret_cast<float4*>(row);
    quads[lane] = low;
    quads[kGroupLanes + lane] = high;
  }

  /// Calls `f(mine, theirs)` on each of the eight pairs.
  template <class F>
  __device__ void zip(const Slice& other, F f) {
    f(low.x, other.low.x), f(low.y, other.low.y), f(low.z, other.low.z), f(low.w, other.low.w);
    f(high.x, other.high.x), f(high.y, other.high.y), f(high.z, other.high.z), f(high.w, other.high.w);
  }

  __device__ void add(float scale, const Slice& other) {
    zip(other, [scale](float& mine, float theirs) { mine = fmaf(scale, theirs, mine); });
  }
};

/// Every lane of the warp must call this; a group with no state passes a `size` of zero. Each lane gets all
/// the outputs, and returns its slice of the hidden layer.
__device__ inline Slice policy_forward(const float* __restrict__ weights, const Feature* features, int size,
                                       int lane, float (&outputs)[kPolicyOutputs]) {
  Slice hidden;
#pragma unroll 4
  for (int i = 0; i < size; ++i) {
    const Feature feature = features[i];
    hidden.add(static_cast<float>(feature.count()),
               Slice::load(weights + feature.row() * kPolicyColumns, lane));
  }
  __syncwarp();
  hidden.zip(hidden, [](float& unit, float sum) { unit = tanhf(sum); });
#pragma unroll
  for (int o = 0; o < kPolicyOutputs; ++o) {
    float sum = 0;
    hidden.zip(Slice::load(weights + o * kPolicyColumns, lane),
               [&sum](float unit, float weight) { sum = fmaf(unit, weight, sum); });
#pragma unroll
    for (int distance = 1; distance < kGroupLanes; distance *= 2)
      sum += __shfl_xor_sync(0xffffffff, sum, distance);
    outputs[o] = sum + weights[kOutputBiasRow * kPolicyColumns + o];
  }
  return hidden;
}

}  // namespace throng::kernels
