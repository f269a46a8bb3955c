// The generation engine's kernels that only move data. All overwrite their output.
#include "cuda/check.hpp"
#include "kernels/chunk.cuh"
#include "kernels/decode.hpp"

namespace throng::kernels {
namespace {

using namespace decode;

constexpr int kSide = 32;
constexpr int kWarps = 4;

__global__ void transpose_squares(Tensor from, Tensor to) {
  __shared__ float square[kSide][kSide + 1];
  const int row = blockIdx.y * kSide;
  const int col = blockIdx.x * kSide;
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < kSide; y += blockDim.y) {
    if (row + y < from.rows && col + x < from.cols) square[y][x] = load_element(from, row + y, col + x);
  }
  __syncthreads();
  for (int y = threadIdx.y; y < kSide; y += blockDim.y) {
    if (row + x < from.rows && col + y < from.cols) store_element(to, col + y, row + x, square[x][y]);
  }
}

/// A block for each row. `Piece` is 16 bytes where those divide a head, and else one element.
template <class Piece>
__global__ void store_pieces(State state, Tensor keys_and_values, KeyValues cache) {
  const int row = blockIdx.x;
  if (row >= state.progress->planned.rows) return;
  const int elements = sizeof(Piece) / size_of(cache.dtype);
  const int cell = state.row_cells[row];
  for (int col = threadIdx.x * elements; col < keys_and_values.cols; col += blockDim.x * elements) {
    *static_cast<Piece*>(cache.flat().address(0, cache.offset(cell, col))) =
        *static_cast<const Piece*>(keys_and_values.address(row, col));
  }
}

/// A block for each copy and layer, and a warp for each head's keys or values. They are copied 16 bytes at a
/// time; a head's block is a multiple of that, and what follows the wanted tokens is overwritten before use.
__global__ void copy_page_starts(KeyValues cache, const PageCopy* copies) {
  const PageCopy copy = copies[blockIdx.x];
  const int pieces = ceil_div<int>(copy.tokens * cache.head_width * size_of(cache.dtype), sizeof(uint4));
  for (int block = threadIdx.x / 32; block < 2 * cache.heads; block += blockDim.x / 32) {
    const auto start = [&](int page) {
      return static_cast<uint4*>(
          cache.flat().address(blockIdx.y, cache.keys_of(page, 0) + block * cache.block()));
    };
    for (int piece = threadIdx.x % 32; piece < pieces; piece += 32)
      start(copy.to)[piece] = start(copy.from)[piece];
  }
}

}  // namespace

void transpose(const Tensor& from, const Tensor& to, cudaStream_t stream) {
  require_shape(to, from.cols, from.rows, "a transpose");
  const dim3 grid(ceil_div<int64_t>(from.cols, kSide), ceil_div<int64_t>(from.rows, kSide));
  transpose_squares<<<grid, dim3(kSide, kWarps), 0, stream>>>(from, to);
  THRONG_CHECK_LAUNCH();
}

void store_keys_and_values(const State& state, const Tensor& qkv, const KeyValues& cache,
                           cudaStream_t stream) {
  const int width = cache.heads * cache.head_width;
  require_shape(qkv, qkv.rows, 3 * width, "queries, keys and values");
  const bool wide = cache.head_width * size_of(cache.dtype) % sizeof(uint4) == 0;
  const auto narrow = cache.dtype == DType::kF32 ? store_pieces<uint32_t> : store_pieces<uint16_t>;
  const auto kernel = wide ? store_pieces<uint4> : narrow;
  kernel<<<qkv.rows, 192, 0, stream>>>(state, qkv.slice_cols(width, 2 * width), cache);
  THRONG_CHECK_LAUNCH();
}

void copy_pages(const KeyValues& cache, int layers, const PageCopy* copies, int count, cudaStream_t stream) {
  if (count == 0) return;
  copy_page_starts<<<dim3(count, layers), 256, 0, stream>>>(cache, copies);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
