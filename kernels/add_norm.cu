// Dropout, residual sum and layer norm in one pass, as `AddNorm` defines them. A block has a row, and a
// thread keeps one chunk of it in registers. In the backward pass a block takes a share of the rows, and
// leaves its part of the gain's and bias's gradients in the workspace, to be summed in order.
#include <algorithm>

#include "core/error.hpp"
#include "cuda/check.hpp"
#include "kernels/add_norm.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/column_sums.hpp"

namespace throng::kernels {
namespace {

constexpr int kMaxThreads = 512;
constexpr int64_t kMaxShares = 1024;

__global__ void __launch_bounds__(kMaxThreads) normalize_rows(AddNorm norm) {
  const int64_t row = blockIdx.x;
  const int col = threadIdx.x * kChunk;
  const float share = 1.0F / static_cast<float>(norm.sum.cols);
  Chunk x = norm.residual ? load_chunk(norm.residual, row, col) : Chunk{};
  x += apply_dropout(load_chunk(norm.branch, row, col), norm.dropout, row, col);
  store_chunk(norm.sum, row, col, x);
  const Chunk gain = load_chunk(norm.gain, 0, col);
  const Chunk bias = load_chunk(norm.bias, 0, col);
  float sum = 0;
#pragma unroll
  for (const float value : x.at) sum += value;
  const float mean = reduce_block<SumOf>(sum) * share;
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kChunk; ++i) {
    x.at[i] = col + i < norm.sum.cols ? x.at[i] - mean : 0.0F;
    squares += x.at[i] * x.at[i];
  }
  const float inverse = rsqrtf(reduce_block<SumOf>(squares) * share + norm.epsilon);
#pragma unroll
  for (int i = 0; i < kChunk; ++i) x.at[i] = x.at[i] * inverse * gain.at[i] + bias.at[i];
  store_chunk(norm.out, row, col, x);
  if (threadIdx.x == 0) reinterpret_cast<float2*>(norm.moments)[row] = {mean, inverse};
}

__global__ void __launch_bounds__(kMaxThreads, 1)
    normalize_rows_backward(AddNorm norm, AddNormGradients d, Tensor gain_shares, Tensor bias_shares) {
  const int col = threadIdx.x * kChunk;
  const float share = 1.0F / static_cast<float>(norm.sum.cols);
  const Chunk gain = load_chunk(norm.gain, 0, col);
  Chunk dgain{};
  Chunk dbias{};
  for (int64_t row = blockIdx.x; row < norm.sum.rows; row += gridDim.x) {
    const float2 moments = reinterpret_cast<const float2*>(norm.moments)[row];
    Chunk total = d.sum ? load_chunk(d.sum, row, col) : Chunk{};
    Chunk x = load_chunk(norm.sum, row, col);
    Chunk dx = load_chunk(d.out, row, col);
    dbias += dx;
    float shift = 0;
    float stretch = 0;
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      x.at[i] = (x.at[i] - moments.x) * moments.y;
      dgain.at[i] += dx.at[i] * x.at[i];
      dx.at[i] *= gain.at[i];
      shift += dx.at[i];
      stretch += dx.at[i] * x.at[i];
    }
    shift = reduce_block<SumOf>(shift) * share;
    stretch = reduce_block<SumOf>(stretch) * share;
#pragma unroll
    for (int i = 0; i < kChunk; ++i) total.at[i] += (dx.at[i] - shift - x.at[i] * stretch) * moments.y;
    if (d.residual.tensor) write_chunk(d.residual.tensor, row, col, total, d.residual.accumulate);
    if (d.branch.tensor)
      write_chunk(d.branch.tensor, row, col, apply_dropout(total, norm.dropout, row, col),
                  d.branch.accumulate);
  }
  store_chunk(gain_shares, blockIdx.x, col, dgain);
  store_chunk(bias_shares, blockIdx.x, col, dbias);
}

int threads_for(const AddNorm& norm) {
  require(norm.sum.cols <= kMaxThreads * kChunk, "a layer norm of width {} is past the GPU's limit of {}",
          norm.sum.cols, kMaxThreads * kChunk);
  return round_up(ceil_div(static_cast<int>(norm.sum.cols), kChunk), 32);
}

}  // namespace

void add_norm(const AddNorm& norm, cudaStream_t stream) {
  if (norm.sum.size() == 0) return;
  normalize_rows<<<norm.sum.rows, threads_for(norm), 0, stream>>>(norm);
  THRONG_CHECK_LAUNCH();
}

void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients, std::span<float> workspace,
                       cudaStream_t stream) {
  if (norm.sum.size() == 0) return;
  const int64_t width = norm.sum.cols;
  const int64_t shares = std::min({norm.sum.rows, kMaxShares, std::ssize(workspace) / (3 * width)});
  const Tensor gain_shares = Tensor::of(workspace.data(), shares, width);
  const Tensor bias_shares = Tensor::of(workspace.data() + shares * width, shares, width);
  normalize_rows_backward<<<shares, threads_for(norm), 0, stream>>>(norm, gradients, gain_shares,
                                                                    bias_shares);
  THRONG_CHECK_LAUNCH();
  const std::span<float> rest = workspace.subspan(2 * shares * width);
  if (gradients.gain) add_column_sums(gain_shares, gradients.gain, rest, stream);
  if (gradients.bias) add_column_sums(bias_shares, gradients.bias, rest, stream);
}

}  // namespace throng::kernels
