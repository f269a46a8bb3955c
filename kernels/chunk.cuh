// Eight neighbouring elements of a row, as floats in registers. Loads and stores take either type and are 16
// bytes wide wherever the address allows, so a memory-bound kernel is written once and has no templates.
#pragma once

#include <cuda_bf16.h>

#include "core/tensor.hpp"
#include "nn/rules.hpp"

namespace throng::kernels {

constexpr int kChunk = 8;

struct Chunk {
  float at[kChunk];
};

__device__ inline uint32_t pack_bf16(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}

__device__ inline float load_element(const Tensor& tensor, int64_t row, int64_t col) {
  return tensor.dtype == DType::kF32 ? tensor.row<float>(row)[col]
                                     : __bfloat162float(tensor.row<__nv_bfloat16>(row)[col]);
}

__device__ inline void store_element(const Tensor& tensor, int64_t row, int64_t col, float value) {
  if (tensor.dtype == DType::kF32) {
    tensor.row<float>(row)[col] = value;
  } else {
    tensor.row<__nv_bfloat16>(row)[col] = __float2bfloat16_rn(value);
  }
}

__device__ inline bool is_whole_chunk(const Tensor& tensor, int64_t row, int64_t col) {
  return col + kChunk <= tensor.cols && reinterpret_cast<uintptr_t>(tensor.address(row, col)) % 16 == 0;
}

__device__ inline Chunk unpack_chunk(uint4 packed) {
  const uint32_t words[] = {packed.x, packed.y, packed.z, packed.w};
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    chunk.at[2 * i] = __uint_as_float(words[i] << 16);
    chunk.at[2 * i + 1] = __uint_as_float(words[i] & 0xffff0000U);
  }
  return chunk;
}

/// Columns past the end of the row read as `beyond`.
__device__ inline Chunk load_chunk(const Tensor& tensor, int64_t row, int64_t col, float beyond = 0.0F) {
  if (is_whole_chunk(tensor, row, col)) {
    if (tensor.dtype == DType::kBf16)
      return unpack_chunk(*static_cast<const uint4*>(tensor.address(row, col)));
    const auto* from = static_cast<const float4*>(tensor.address(row, col));
    const float4 low = from[0];
    const float4 high = from[1];
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  }
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < kChunk; ++i)
    chunk.at[i] = col + i < tensor.cols ? load_element(tensor, row, col + i) : beyond;
  return chunk;
}

__device__ inline void store_chunk(const Tensor& tensor, int64_t row, int64_t col, const Chunk& chunk) {
  const float* v = chunk.at;
  if (!is_whole_chunk(tensor, row, col)) {
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      if (col + i < tensor.cols) store_element(tensor, row, col + i, v[i]);
    }
  } else if (tensor.dtype == DType::kBf16) {
    *static_cast<uint4*>(tensor.address(row, col)) = {pack_bf16(v[0], v[1]), pack_bf16(v[2], v[3]),
                                                      pack_bf16(v[4], v[5]), pack_bf16(v[6], v[7])};
  } else {
    auto* to = static_cast<float4*>(tensor.address(row, col));
    to[0] = {v[0], v[1], v[2], v[3]};
    to[1] = {v[4], v[5], v[6], v[7]};
  }
}

__device__ inline Chunk& operator+=(Chunk& sum, const Chunk& term) {
#pragma unroll
  for (int i = 0; i < kChunk; ++i) sum.at[i] += term.at[i];
  return sum;
}

__device__ inline void write_chunk(const Tensor& tensor, int64_t row, int64_t col, Chunk chunk,
                                   bool accumulate) {
  if (accumulate) chunk += load_chunk(tensor, row, col);
  store_chunk(tensor, row, col, chunk);
}

/// `col` is a multiple of the chunk.
__device__ inline Chunk apply_dropout(Chunk chunk, const Dropout& dropout, int64_t row, int64_t col) {
  if (!dropout.active()) return chunk;
  const DropoutRow mask = dropout.row(row);
#pragma unroll
  for (int i = 0; i < kChunk; ++i) chunk.at[i] *= mask.factor((static_cast<uint32_t>(col) & ~7U) | i);
  return chunk;
}

/// A launch with a thread for each chunk of a tensor.
struct ChunkGrid {
  static constexpr int kThreads = 256;
  int64_t chunks_a_row;
  int64_t chunks;

  explicit ChunkGrid(const Tensor& tensor)
      : chunks_a_row(ceil_div<int64_t>(tensor.cols, kChunk)), chunks(tensor.rows * chunks_a_row) {}
  [[nodiscard]] unsigned blocks() const { return static_cast<unsigned>(ceil_div<int64_t>(chunks, kThreads)); }

  /// False for the threads past the end.
  __device__ bool locate(int64_t& row, int64_t& col) const {
    const int64_t index = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    row = index / chunks_a_row;
    col = (index - row * chunks_a_row) * kChunk;
    return index < chunks;
  }
};

}  // namespace throng::kernels
