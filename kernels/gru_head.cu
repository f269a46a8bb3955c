// The classifier's linear layer and arg max, a warp to a sentence. Overwrites the labels and the logits, and
// marks the sentences whose length or tokens were out of range.
#include "kernels/gru_head.hpp"

#include <math_constants.h>

#include "cuda/check.hpp"

namespace throng::kernels {
namespace {

constexpr int kWarps = 8;
constexpr int kPairsPerLane = kGruDirections * kMaxGruHidden / 64;

__global__ void __launch_bounds__(32 * kWarps) gru_head_by_warp(GruHead head) {
  const int lane = threadIdx.x % 32;
  const int64_t index = blockIdx.x * kWarps + threadIdx.x / 32;
  if (index >= head.batch.count) return;
  const int pairs = head.width / 2;

  float2 states[kPairsPerLane] = {};
#pragma unroll
  for (int i = 0; i < kPairsPerLane; ++i) {
    const int pair = 32 * i + lane;
    if (pair < pairs)
      states[i] = __half22float2(reinterpret_cast<const __half2*>(head.finals)[index * pairs + pair]);
  }
  const bool well_formed = is_well_formed(head.batch, index, head.vocabulary);

  int label = 0;
  float best = -CUDART_INF_F;
  for (int candidate = 0; candidate < head.classes; ++candidate) {
    const float2* const weights = reinterpret_cast<const float2*>(head.weight) + int64_t{candidate} * pairs;
    float logit = 0.0F;
#pragma unroll
    for (int i = 0; i < kPairsPerLane; ++i) {
      const float2 weight = 32 * i + lane < pairs ? __ldg(&weights[32 * i + lane]) : float2{};
      logit = fmaf(weight.y, states[i].y, fmaf(weight.x, states[i].x, logit));
    }
    for (int distance = 16; distance > 0; distance /= 2) logit += __shfl_xor_sync(~0U, logit, distance);
    logit += __ldg(&head.bias[candidate]);
    if (logit > best) {
      best = logit;
      label = candidate;
    }
    if (lane == 0 && head.logits != nullptr) {
      head.logits[index * head.classes + candidate] = well_formed ? logit : CUDART_NAN_F;
    }
  }
  if (lane == 0) head.labels[index] = well_formed ? label : kMalformedSentence;
}

}  // namespace

void gru_head(const GruHead& head, cudaStream_t stream) {
  require(head.width % 2 == 0 && head.width <= 64 * kPairsPerLane, "cannot classify {} features", head.width);
  gru_head_by_warp<<<ceil_div(head.batch.count, kWarps), 32 * kWarps, 0, stream>>>(head);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
