// Gradient clipping and Adam for a population, one block for each run and one float4 for each thread.
// The first pass sums the shards in order and takes the norm; the second updates and zeroes the gradient.
// Rows that never had a gradient cost no gradient traffic, and none at all without weight decay.
#include "kernels/policy_step.hpp"

#include <cub/block/block_reduce.cuh>

#include "cuda/check.hpp"
#include "rl/update.hpp"

namespace throng::kernels {
namespace {

constexpr int kThreads = 512;
constexpr int kQuadsPerRow = kPolicyColumns / 4;

__device__ float4* quads(float* values) { return reinterpret_cast<float4*>(values); }

__device__ float4 plus(float4 a, float scale, float4 b) {
  return {fmaf(scale, b.x, a.x), fmaf(scale, b.y, a.y), fmaf(scale, b.z, a.z), fmaf(scale, b.w, a.w)};
}

__global__ void __launch_bounds__(kThreads) adam_by_run(const __grid_constant__ Update job, int minibatch) {
  using Reduce = cub::BlockReduce<float, kThreads>;
  __shared__ Reduce::TempStorage storage;
  const int run = static_cast<int>(blockIdx.x);
  if (job.minibatch_of(run, minibatch).count == 0) return;
  const size_t start = run * policy_size(job.rows);
  float4* gradient = quads(job.gradient_of(run, 0));
  float4* weights = quads(job.weights + start);
  float4* means = quads(job.means + start);
  float4* squares = quads(job.squares + start);
  const int size = job.rows * kQuadsPerRow;
  const OptimizerSettings optimizer = job.optimizer_of(run);
  const float penalty_slope = 2 * optimizer.penalty;

  float sum = 0;
  for (int i = static_cast<int>(threadIdx.x); i < size; i += kThreads) {
    float4 slope{};
    if (job.has_gradient(run, i / kQuadsPerRow)) {
      slope = gradient[i];
      for (int shard = 1; shard < job.shards; ++shard) {
        float4& part = quads(job.gradient_of(run, shard))[i];
        slope = plus(slope, 1, part);
        part = {};
      }
      if (job.shards > 1) gradient[i] = slope;
    }
    if (penalty_slope != 0) slope = plus(slope, penalty_slope, weights[i]);
    sum += slope.x * slope.x + slope.y * slope.y + slope.z * slope.z + slope.w * slope.w;
  }
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) job.begin_step(run, sum);
  __syncthreads();
  const AdamState adam = job.states[run].adam;
  if (!adam.finite()) return;

  const AdamSettings settings = optimizer.adam();
  for (int i = static_cast<int>(threadIdx.x); i < size; i += kThreads) {
    const bool has_gradient = job.has_gradient(run, i / kQuadsPerRow);
    if (!has_gradient && !optimizer.decays()) continue;
    float4 weight = weights[i];
    float4 mean = means[i];
    float4 square = squares[i];
    const float4 slope = plus(has_gradient ? gradient[i] : float4{}, penalty_slope, weight);
    adam.update(settings, optimizer.l2, slope.x, weight.x, mean.x, square.x);
    adam.update(settings, optimizer.l2, slope.y, weight.y, mean.y, square.y);
    adam.update(settings, optimizer.l2, slope.z, weight.z, mean.z, square.z);
    adam.update(settings, optimizer.l2, slope.w, weight.w, mean.w, square.w);
    weights[i] = weight;
    means[i] = mean;
    squares[i] = square;
    if (has_gradient) gradient[i] = {};
  }
}

}  // namespace

void policy_step(const Update& job, int minibatch, cudaStream_t stream) {
  adam_by_run<<<job.runs, kThreads, 0, stream>>>(job, minibatch);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
