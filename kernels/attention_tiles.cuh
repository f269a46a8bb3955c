// Tensor-core products for a block of four warps on 64 by 64 bf16 tiles. A warp owns 16 rows.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/chunk.cuh"
#include "kernels/mma.cuh"

namespace throng::kernels {

constexpr int kTile = 64;
constexpr int kTileThreads = 128;

__device__ inline int tile_lane() { return threadIdx.x % 32; }
__device__ inline int warp_first_row() { return threadIdx.x / 32 * 16; }

/// A tile in shared memory, in 16-byte pieces that are swizzled so that no access has a bank conflict.
struct Tile {
  uint4 pieces[kTile * 8];

  __device__ uint4& at(int row, int piece) { return pieces[row * 8 + (piece ^ (row & 7))]; }

  /// Starts the copy of 64 rows. The tensor's last row stands in for those past its end.
  __device__ void fetch(const Tensor& from, int first_row) {
    const int piece = threadIdx.x % 8;
#pragma unroll
    for (int step = 0; step < kTile; step += kTileThreads / 8) {
      const int row = step + threadIdx.x / 8;
      const uint16_t* source = from.row<uint16_t>(min(first_row + row, static_cast<int>(from.rows) - 1));
      __pipeline_memcpy_async(&at(row, piece), source + piece * 8, 16);
    }
  }

  template <bool kTransposed>
  __device__ uint4 load_matrices(int row, int piece) {
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(&at(row, piece)));
    uint4 r;
    if constexpr (kTransposed) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                   : "r"(address)
                   : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                   : "r"(address)
                   : "memory");
    }
    return r;
  }
};

/// A warp's 16 rows in bf16, as the left factor of a product: `x` and `z` lie in a lane's upper row, and `y`
/// and `w` in its lower one.
struct RowFactor {
  uint4 steps[4];

  __device__ static RowFactor load(Tile& tile) {
    RowFactor rows;
#pragma unroll
    for (int k = 0; k < 4; ++k)
      rows.steps[k] =
          tile.load_matrices<false>(warp_first_row() + tile_lane() % 16, 2 * k + tile_lane() / 16);
    return rows;
  }
};

/// A warp's 16 rows in fp32. A lane's `at[n][e]` is at `row(e / 2)` and `col(n, e % 2)` of the tile.
struct RowSums {
  float at[8][4] = {};

  __device__ static int row(int half) { return warp_first_row() + tile_lane() / 4 + 8 * half; }
  __device__ static int col(int n, int member) { return 8 * n + tile_lane() % 4 * 2 + member; }

  /// Calls `visit(value, n, half, member)` for each element of the lane.
  template <class Visit>
  __device__ void for_each(const Visit& visit) {
#pragma unroll
    for (int n = 0; n < 8; ++n) {
#pragma unroll
      for (int e = 0; e < 4; ++e) visit(at[n][e], n, e / 2, e % 2);
    }
  }

  /// Adds rows times the tile, or times its transpose.
  template <bool kTransposeTile>
  __device__ void add_product(const RowFactor& rows, Tile& tile) {
    const int lane = tile_lane();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
#pragma unroll
      for (int p = 0; p < 4; ++p) {
        const uint4 b = kTransposeTile ? tile.load_matrices<false>(16 * p + lane % 8 + lane / 16 * 8,
                                                                   2 * k + lane / 8 % 2)
                                       : tile.load_matrices<true>(16 * k + lane % 16, 2 * p + lane / 16);
        mma_bf16(at[2 * p], rows.steps[k], b.x, b.y);
        mma_bf16(at[2 * p + 1], rows.steps[k], b.z, b.w);
      }
    }
  }

  __device__ RowFactor rounded() const {
    RowFactor rows;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const float* left = at[2 * k];
      const float* right = at[2 * k + 1];
      rows.steps[k] = {pack_bf16(left[0], left[1]), pack_bf16(left[2], left[3]),
                       pack_bf16(right[0], right[1]), pack_bf16(right[2], right[3])};
    }
    return rows;
  }

  /// Writes the rows, scaled, by way of the warp's rows of `staging`, so that stores are whole lines.
  __device__ void store(const Tensor& to, int first_row, float upper_scale, float lower_scale,
                        Tile& staging) const {
    const int lane = tile_lane();
#pragma unroll
    for (int n = 0; n < 8; ++n) {
      reinterpret_cast<uint32_t*>(&staging.at(row(0), n))[lane % 4] =
          pack_bf16(at[n][0] * upper_scale, at[n][1] * upper_scale);
      reinterpret_cast<uint32_t*>(&staging.at(row(1), n))[lane % 4] =
          pack_bf16(at[n][2] * lower_scale, at[n][3] * lower_scale);
    }
    __syncwarp();
#pragma unroll
    for (int step = 0; step < 16; step += 4) {
      const int r = warp_first_row() + step + lane / 8;
      if (first_row + r < to.rows)
        reinterpret_cast<uint4*>(to.row<uint16_t>(first_row + r))[lane % 8] = staging.at(r, lane % 8);
    }
  }
};

}  // namespace throng::kernels
