// Clipping and Adam over flat buffers in three launches: partial sums of squares, the step's constants, and
// the update, which also writes the bf16 weights and zeroes the gradient. A thread moves four elements.
#include <algorithm>

#include "cuda/check.hpp"
#include "kernels/adam.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"

namespace throng::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMaxPartials = 1024;

__global__ void sum_squares(const float4* gradients, int64_t count, float* partials) {
  float sum = 0;
#pragma unroll 4
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    const float4 g = gradients[i];
    sum += g.x * g.x + g.y * g.y + g.z * g.z + g.w * g.w;
  }
  sum = reduce_block<SumOf>(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

__global__ void begin_step(const float* partials, int count, AdamSettings settings, AdamState* state) {
  float sum = 0;
  for (int i = threadIdx.x; i < count; i += kThreads) sum += partials[i];
  sum = reduce_block<SumOf>(sum);
  if (threadIdx.x == 0) state->begin_step(settings, sum);
}

__global__ void update_weights(AdamStep step) {
  const int64_t first = (int64_t{blockIdx.x} * kThreads + threadIdx.x) * 4;
  if (first >= step.size) return;
  const auto at = [first](float* array) -> float4& { return *reinterpret_cast<float4*>(array + first); };
  const AdamState state = *step.state;
  const float4 g = at(step.gradients);
  float4 w = at(step.weights);
  float4 m = at(step.means);
  float4 v = at(step.variances);
  at(step.gradients) = {};
  if (!state.finite()) return;
  const float decay = first < step.decayed ? step.settings.weight_decay : 0.0F;
  state.update(step.settings, decay, g.x, w.x, m.x, v.x);
  state.update(step.settings, decay, g.y, w.y, m.y, v.y);
  state.update(step.settings, decay, g.z, w.z, m.z, v.z);
  state.update(step.settings, decay, g.w, w.w, m.w, v.w);
  at(step.weights) = w;
  at(step.means) = m;
  at(step.variances) = v;
  if (step.rounded != nullptr)
    *reinterpret_cast<uint2*>(step.rounded + first) = {pack_bf16(w.x, w.y), pack_bf16(w.z, w.w)};
}

}  // namespace

void adam_step(const AdamStep& step, std::span<float> workspace, cudaStream_t stream) {
  const int64_t blocks = std::max<int64_t>(ceil_div<int64_t>(step.size / 4, kThreads), 1);
  const auto partials = static_cast<int>(std::min(blocks, kMaxPartials));
  sum_squares<<<partials, kThreads, 0, stream>>>(reinterpret_cast<const float4*>(step.gradients),
                                                 step.size / 4, workspace.data());
  THRONG_CHECK_LAUNCH();
  begin_step<<<1, kThreads, 0, stream>>>(workspace.data(), partials, step.settings, step.state);
  THRONG_CHECK_LAUNCH();
  update_weights<<<blocks, kThreads, 0, stream>>>(step);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
