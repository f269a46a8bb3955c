// Sums over rows, added to their outputs. A block has 64 columns of a share of the rows: 8 threads across and
// 32 down. A tall matrix is summed twice, first into one row of the workspace for each share.
#include <algorithm>

#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/column_sums.hpp"

namespace throng::kernels {
namespace {

constexpr int kAcross = 8;
constexpr int kDown = 32;
constexpr int kBand = kAcross * kChunk;
constexpr int64_t kRowsAShare = 256;

__global__ void __launch_bounds__(kAcross* kDown) sum_band(Tensor x, Tensor sums, bool accumulate) {
  __shared__ float partial[kDown][kBand + 1];
  const int down = threadIdx.x / kAcross;
  const int across = threadIdx.x % kAcross * kChunk;
  const int64_t first_col = int64_t{blockIdx.x} * kBand;
  Chunk sum{};
  for (int64_t row = blockIdx.y * kDown + down; row < x.rows; row += gridDim.y * kDown)
    sum += load_chunk(x, row, first_col + across);
#pragma unroll
  for (int i = 0; i < kChunk; ++i) partial[down][across + i] = sum.at[i];
  __syncthreads();
  const int64_t col = first_col + threadIdx.x;
  if (threadIdx.x >= kBand || col >= x.cols) return;
  float total = accumulate ? load_element(sums, blockIdx.y, col) : 0.0F;
  for (const auto& row : partial) total += row[threadIdx.x];
  store_element(sums, blockIdx.y, col, total);
}

__global__ void sum_products(const float* values, const float* weights, int64_t count, float* total) {
  float sum = 0;
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) sum += values[i] * weights[i];
  sum = reduce_block<SumOf>(sum);
  if (threadIdx.x == 0) *total += sum;
}

void sum_shares(const Tensor& x, const Tensor& sums, bool accumulate, cudaStream_t stream) {
  const dim3 grid(ceil_div<int64_t>(x.cols, kBand), sums.rows);
  sum_band<<<grid, kAcross * kDown, 0, stream>>>(x, sums, accumulate);
  THRONG_CHECK_LAUNCH();
}

}  // namespace

void add_column_sums(const Tensor& x, const Tensor& sums, std::span<float> workspace, cudaStream_t stream) {
  require_shape(sums, 1, x.cols, "a row of sums");
  if (x.size() == 0) return;
  const int64_t shares = std::min<int64_t>({x.rows / kRowsAShare, std::ssize(workspace) / x.cols, 256});
  if (shares <= 1) return sum_shares(x, sums, true, stream);
  const Tensor partial = Tensor::of(workspace.data(), shares, x.cols);
  sum_shares(x, partial, false, stream);
  sum_shares(partial, sums, true, stream);
}

void add_weighted_sum(const float* values, const float* weights, int64_t count, float* total,
                      cudaStream_t stream) {
  sum_products<<<1, 512, 0, stream>>>(values, weights, count, total);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
