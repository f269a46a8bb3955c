// The GRU recurrence for training, in fp32; nn/gru_ops.hpp has the maths and the shapes.
//
// A block takes one direction of one sentence through all its steps, with the state in shared memory and the
// weights read from L2. A batch of 64 thus fills 128 multiprocessors, and each pass is a single launch.
#include "kernels/gru_training.hpp"

#include "cuda/check.hpp"

namespace throng::kernels {
namespace {

constexpr int kMaxThreads = kGruGates * kMaxGruHidden;

__device__ float sigmoid(float x) { return 1.0F / (1.0F + expf(-x)); }

/// Eight lanes share a row of the weights, so that they read a whole sector at a time.
__global__ void __launch_bounds__(kMaxThreads) gru_forward_by_sentence(GruPass pass) {
  constexpr int kTeam = 8;
  __shared__ float state[kMaxGruHidden];
  __shared__ float products[kGruGates * kMaxGruHidden];
  const int hidden = pass.hidden;
  const int width = kGruGates * hidden;
  const int unit = threadIdx.x;
  const int direction = blockIdx.y;
  const int64_t start = pass.offsets[blockIdx.x];
  const int length = pass.offsets[blockIdx.x + 1] - start;

  if (unit < hidden) state[unit] = 0.0F;
  for (int step = 0; step < length; ++step) {
    __syncthreads();
    for (int first = 0; first < width; first += blockDim.x / kTeam) {
      const int row = first + threadIdx.x / kTeam;
      const float* const weights = pass.weight + (direction * width + min(row, width - 1)) * hidden;
      float sum = 0.0F;
#pragma unroll 8
      for (int i = threadIdx.x % kTeam; i < hidden; i += kTeam) sum = fmaf(__ldg(&weights[i]), state[i], sum);
      for (int distance = kTeam / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
      if (row < width && threadIdx.x % kTeam == 0) products[row] = sum + pass.bias[direction * width + row];
    }
    __syncthreads();
    if (unit >= hidden) continue;
    const int64_t at = (start + gru_position(direction, step, length)) * kGruDirections + direction;
    const float* const gates = pass.gates + at * width + unit;
    const float r = sigmoid(gates[0] + products[unit]);
    const float z = sigmoid(gates[hidden] + products[hidden + unit]);
    const float n = tanhf(gates[2 * hidden] + r * products[2 * hidden + unit]);
    pass.states[at * hidden + unit] = state[unit] = n + z * (state[unit] - n);
    float* const saved = pass.saved + at * kGruSaved * hidden + unit;
    saved[0] = r;
    saved[hidden] = z;
    saved[2 * hidden] = n;
    saved[3 * hidden] = products[2 * hidden + unit];
  }
  if (unit < hidden)
    pass.finals[(int64_t{blockIdx.x} * kGruDirections + direction) * hidden + unit] = state[unit];
}

/// A thread adds up one gate's part of one unit's column of the weights.
__global__ void __launch_bounds__(kMaxThreads)
    gru_backward_by_sentence(GruPass pass, GruGradients gradients) {
  __shared__ float parts[kGruGates * kMaxGruHidden];
  const int hidden = pass.hidden;
  const int gate = threadIdx.x / hidden;
  const int unit = threadIdx.x % hidden;
  const int direction = blockIdx.y;
  const int64_t final_at = (int64_t{blockIdx.x} * kGruDirections + direction) * hidden + unit;

  float carried = gradients.finals != nullptr ? gradients.finals[final_at] : 0.0F;
  for (int step = pass.offsets[blockIdx.x + 1] - pass.offsets[blockIdx.x] - 1; step >= 0; --step) {
    const GruStepGradient token(pass, gradients, blockIdx.x, direction, step);
    if (gate == 0) carried = token.through_gates(unit, carried);
    if (step == 0) break;
    __syncthreads();
    if (gate < kGruGates) {
      const float* const column = pass.weight + (direction * kGruGates + gate) * hidden * hidden + unit;
      float sum = 0.0F;
#pragma unroll 8
      for (int i = 0; i < hidden; ++i)
        sum = fmaf(__ldg(&column[i * hidden]), token.products()[gate * hidden + i], sum);
      parts[threadIdx.x] = sum;
    }
    __syncthreads();
    if (gate == 0) carried += parts[unit] + parts[hidden + unit] + parts[2 * hidden + unit];
  }
}

int threads_for(const GruPass& pass) {
  require(pass.hidden > 0 && pass.hidden <= kMaxGruHidden, "cannot train a GRU of {} units", pass.hidden);
  return round_up(kGruGates * pass.hidden, 32);
}

}  // namespace

void gru_forward(const GruPass& pass, cudaStream_t stream) {
  if (pass.sentences == 0) return;
  gru_forward_by_sentence<<<dim3(pass.sentences, kGruDirections), threads_for(pass), 0, stream>>>(pass);
  THRONG_CHECK_LAUNCH();
}

void gru_backward(const GruPass& pass, const GruGradients& gradients, cudaStream_t stream) {
  if (pass.sentences == 0) return;
  gru_backward_by_sentence<<<dim3(pass.sentences, kGruDirections), threads_for(pass), 0, stream>>>(pass,
                                                                                                   gradients);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
