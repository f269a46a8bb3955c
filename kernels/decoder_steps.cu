// The operations of recurrent decoders, in fp32; nn/step_ops.hpp has the maths and the shapes.
//
// A thread takes one unit of a GRU's step. A block takes one row of an attention, found by sentence (x) and
// step (y), so that no table of owners is needed; a sum over a source's tokens or a sentence's steps stays
// within one thread, in order.
#include "kernels/decoder_steps.hpp"

#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"

namespace throng::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kThreads = 128;

__global__ void gru_step_by_unit(GruStep step) {
  const int unit = blockIdx.y * kThreads + threadIdx.x;
  if (unit < step.after.cols) step.advance(blockIdx.x, unit);
}

__global__ void gru_step_backward_by_unit(GruStep step, GruStepGradients gradients) {
  const int unit = blockIdx.y * kThreads + threadIdx.x;
  if (unit < step.after.cols) gradients.retreat(step, blockIdx.x, unit);
}

/// The block's row, or -1 if its sentence has ended.
__device__ int64_t block_row(const Steps& steps) {
  return static_cast<int>(blockIdx.x) < steps.sentences(blockIdx.y) ? steps.row(blockIdx.y, blockIdx.x) : -1;
}

__global__ void dot_pairs_by_warp(const __grid_constant__ Pairing pairing) {
  const int64_t row = block_row(pairing.steps);
  if (row < 0) return;
  const int length = pairing.length(blockIdx.x);
  const int lane = threadIdx.x % kWarp;
  for (int position = threadIdx.x / kWarp; position < pairing.pairs.cols; position += kThreads / kWarp) {
    float sum = 0.0F;
    if (position < length) {
      const float* const key = pairing.source(blockIdx.x, position);
      for (int i = lane; i < pairing.rows.cols; i += kWarp) sum = fmaf(pairing.rows.row(row)[i], key[i], sum);
      sum = reduce_lanes<SumOf>(sum);
    }
    if (lane == 0) pairing.pairs.row(row)[position] = sum;
  }
}

__global__ void add_to_rows_by_column(const __grid_constant__ Pairing pairing) {
  const int64_t row = block_row(pairing.steps);
  if (row < 0) return;
  const int length = pairing.length(blockIdx.x);
  for (int i = threadIdx.x; i < pairing.rows.cols; i += kThreads) {
    float sum = pairing.rows.row(row)[i];
    for (int position = 0; position < length; ++position)
      sum = fmaf(pairing.pairs.row(row)[position], pairing.source(blockIdx.x, position)[i], sum);
    pairing.rows.row(row)[i] = sum;
  }
}

/// Here y is the position in the source.
__global__ void add_to_sources_by_column(const __grid_constant__ Pairing pairing) {
  const int sentence = blockIdx.x;
  const int position = blockIdx.y;
  if (position >= pairing.length(sentence)) return;
  float* const source = pairing.source(sentence, position);
  for (int i = threadIdx.x; i < pairing.rows.cols; i += kThreads) {
    float sum = source[i];
    for (int step = 0; sentence < pairing.steps.sentences(step); ++step) {
      const int64_t row = pairing.steps.row(step, sentence);
      sum = fmaf(pairing.pairs.row(row)[position], pairing.rows.row(row)[i], sum);
    }
    source[i] = sum;
  }
}

__global__ void softmax_pairs_by_warp(const __grid_constant__ Pairing pairing, Tensor scores) {
  const int64_t row = block_row(pairing.steps);
  if (row < 0) return;
  const int length = pairing.length(blockIdx.x);
  const float* const given = scores.row(row);
  float largest = -INFINITY;
  for (int i = threadIdx.x; i < length; i += kWarp) largest = fmaxf(largest, given[i]);
  largest = reduce_lanes<MaxOf>(largest);
  float total = 0.0F;
  for (int i = threadIdx.x; i < length; i += kWarp) total += fast_exp(given[i] - largest);
  total = reduce_lanes<SumOf>(total);
  for (int i = threadIdx.x; i < pairing.pairs.cols; i += kWarp)
    pairing.pairs.row(row)[i] = i < length ? fast_exp(given[i] - largest) / total : 0.0F;
}

__global__ void softmax_backward_by_warp(Tensor all_shares, Tensor gradient) {
  const float* const shares = all_shares.row(blockIdx.x);
  float* const values = gradient.row(blockIdx.x);
  float mean = 0.0F;
  for (int i = threadIdx.x; i < gradient.cols; i += kWarp) mean = fmaf(shares[i], values[i], mean);
  mean = reduce_lanes<SumOf>(mean);
  for (int i = threadIdx.x; i < gradient.cols; i += kWarp) values[i] = shares[i] * (values[i] - mean);
}

__global__ void best_columns_by_warp(Tensor scores, int32_t* columns) {
  float best = -INFINITY;
  int column = 0;
  for (int i = threadIdx.x; i < scores.cols; i += kWarp) {
    const float score = scores.row(blockIdx.x)[i];
    if (score > best) {
      best = score;
      column = i;
    }
  }
  const bool holds_best = best == reduce_lanes<MaxOf>(best);
  column = __reduce_min_sync(~0U, holds_best ? column : INT32_MAX);
  if (threadIdx.x == 0) columns[blockIdx.x] = column;
}

dim3 unit_grid(const GruStep& step) {
  return dim3(step.after.rows, ceil_div<int64_t>(step.after.cols, kThreads));
}
dim3 row_grid(const Pairing& pairing) { return dim3(pairing.steps.sentences(0), pairing.steps.count); }

}  // namespace

void gru_step(const GruStep& step, cudaStream_t stream) {
  if (step.after.size() == 0) return;
  gru_step_by_unit<<<unit_grid(step), kThreads, 0, stream>>>(step);
  THRONG_CHECK_LAUNCH();
}

void gru_step_backward(const GruStep& step, const GruStepGradients& gradients, cudaStream_t stream) {
  if (step.after.size() == 0) return;
  gru_step_backward_by_unit<<<unit_grid(step), kThreads, 0, stream>>>(step, gradients);
  THRONG_CHECK_LAUNCH();
}

void dot_pairs(const Pairing& pairing, cudaStream_t stream) {
  if (pairing.pairs.size() == 0) return;
  dot_pairs_by_warp<<<row_grid(pairing), kThreads, 0, stream>>>(pairing);
  THRONG_CHECK_LAUNCH();
}

void add_to_rows(const Pairing& pairing, cudaStream_t stream) {
  if (pairing.pairs.size() == 0) return;
  add_to_rows_by_column<<<row_grid(pairing), kThreads, 0, stream>>>(pairing);
  THRONG_CHECK_LAUNCH();
}

void add_to_sources(const Pairing& pairing, cudaStream_t stream) {
  if (pairing.pairs.size() == 0) return;
  const dim3 grid(pairing.steps.sentences(0), pairing.pairs.cols);
  add_to_sources_by_column<<<grid, kThreads, 0, stream>>>(pairing);
  THRONG_CHECK_LAUNCH();
}

void softmax_pairs(const Pairing& pairing, const Tensor& scores, cudaStream_t stream) {
  if (pairing.pairs.size() == 0) return;
  softmax_pairs_by_warp<<<row_grid(pairing), kWarp, 0, stream>>>(pairing, scores);
  THRONG_CHECK_LAUNCH();
}

void softmax_pairs_backward(const Pairing& pairing, const Tensor& gradient, cudaStream_t stream) {
  if (gradient.size() == 0) return;
  softmax_backward_by_warp<<<gradient.rows, kWarp, 0, stream>>>(pairing.pairs, gradient);
  THRONG_CHECK_LAUNCH();
}

void best_columns(const Tensor& scores, int32_t* columns, cudaStream_t stream) {
  if (scores.rows == 0) return;
  best_columns_by_warp<<<scores.rows, kWarp, 0, stream>>>(scores, columns);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
