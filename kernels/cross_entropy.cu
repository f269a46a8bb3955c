// Softmax cross-entropy with its gradient, as `CrossEntropy` defines it. A block has one row. The first pass
// keeps a running maximum and sum; the second writes the gradient, from the end of the row back, so that it
// starts with what the first left in the cache.
#include <algorithm>

#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/cross_entropy.hpp"

namespace throng::kernels {
namespace {

constexpr int kMaxThreads = 1024;
constexpr float kLowest = -1e30F;  // Finite, so that differences of two maxima are never NaN.

/// Kept apart: GPT-2's logits lie near -100, where their log-sum would lose seven bits to rounding.
struct Softmax {
  float largest = 0;
  float sum = 1;
};

__device__ Softmax softmax_of(const Tensor& logits, int64_t row) {
  float largest = kLowest;
  float sum = 0;
  for (int col = threadIdx.x * kChunk; col < logits.cols; col += blockDim.x * kChunk) {
    const Chunk chunk = load_chunk(logits, row, col, -INFINITY);
    const float before = largest;
#pragma unroll
    for (const float value : chunk.at) largest = fmaxf(largest, value);
    sum *= fast_exp(before - largest);
#pragma unroll
    for (const float value : chunk.at) sum += fast_exp(value - largest);
  }
  const float overall = reduce_block<MaxOf>(largest);
  return {overall, reduce_block<SumOf>(sum * fast_exp(largest - overall))};
}

__global__ void __launch_bounds__(kMaxThreads, 2) cross_entropy_rows(CrossEntropy loss) {
  const int64_t row = blockIdx.x;
  const int target = loss.targets[row];
  const Tensor logits = loss.logits.slice_cols(0, loss.classes);
  const bool scored = target >= 0 && target < loss.classes;
  const float unscored = target < 0 ? 0.0F : NAN;
  // This read precedes the barriers of the reduction, after which the row may be overwritten.
  const float chosen = scored ? load_element(logits, row, target) : 0.0F;
  const Softmax softmax = scored ? softmax_of(logits, row) : Softmax{};
  if (threadIdx.x == 0) loss.losses[row] = scored ? softmax.largest - chosen + logf(softmax.sum) : unscored;
  if (!loss.gradient) return;
  const float weight = loss.weights[row];
  const float scale = weight / softmax.sum;
  const int chunks = ceil_div(static_cast<int>(loss.logits.cols), kChunk);
  for (int col = (chunks - 1 - static_cast<int>(threadIdx.x)) * kChunk; col >= 0;
       col -= blockDim.x * kChunk) {
    Chunk chunk = load_chunk(logits, row, col, -INFINITY);
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      const float error =
          fast_exp(chunk.at[i] - softmax.largest) * scale - (col + i == target ? weight : 0.0F);
      chunk.at[i] = scored ? error : unscored;
    }
    store_chunk(loss.gradient, row, col, chunk);
  }
}

}  // namespace

void cross_entropy(const CrossEntropy& loss, cudaStream_t stream) {
  if (loss.gradient) require_shape(loss.gradient, loss.logits.rows, loss.logits.cols, "the logits' gradient");
  if (loss.logits.rows == 0) return;
  constexpr int64_t kChunksAThread = 4;
  const int64_t threads = round_up<int64_t>(loss.logits.cols / (kChunk * kChunksAThread) + 1, 32);
  cross_entropy_rows<<<loss.logits.rows, std::min<int64_t>(threads, kMaxThreads), 0, stream>>>(loss);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
