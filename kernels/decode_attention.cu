// Causal attention over the paged cache: out = softmax(scale q k^T) v for each tile and head. It overwrites
// the rows of the planned tiles. A row's result does not depend on its place in its tile, since pages that it
// cannot see add exact zeros.
//
// For bf16 heads of width 64, a warp streams its pages from memory straight into mma fragments, with the next
// page in flight, and uses no shared memory. Lane (g, t) = (lane / 4, lane % 4) loads 16 bytes at a time: of
// keys g and g + 8 the columns 8t and 32 + 8t on, in the same order as it holds the queries; and of values
// 2t, 2t + 1, 2t + 8 and 2t + 9 the columns 8g on. It ends with the columns 16t to 16t + 15 of rows g and g
// + 8. When tiles are few, eight warps share the pages of each and merge their results.
#include "kernels/block_reduce.cuh"
#include "kernels/chunk.cuh"
#include "kernels/mma.cuh"
#include "kernels/overlap.cuh"

namespace throng::kernels {
namespace {

using namespace decode;

constexpr int kWidth = 64;
constexpr int kWarps = 4;
constexpr int kSplitWarps = 8;
constexpr float kLog2E = 1.44269504F;
/// Finite, so that the difference of two is never a NaN.
constexpr float kLowest = -1e30F;

struct Words {
  uint32_t at[4];
};

__device__ Words load_words(const uint16_t* from, bool wanted) {
  const uint4 words = wanted ? *reinterpret_cast<const uint4*>(from) : uint4{};
  return {{words.x, words.y, words.z, words.w}};
}

/// Of rows g and g + 8, the two halves.
struct RowPair {
  Words at[2][2];

  __device__ static RowPair load(const uint16_t* from, int64_t stride, int rows) {
    RowPair pair;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = threadIdx.x % 32 / 4 + i / 2 * 8;
      pair.at[i / 2][i % 2] = load_words(from + row * stride + i % 2 * 32 + threadIdx.x % 4 * 8, row < rows);
    }
    return pair;
  }
};

struct Page {
  RowPair keys;
  Words values[4];

  /// Tokens from `count` on may hold anything, and read as zeros.
  __device__ static Page load(const uint16_t* from, int count) {
    Page page;
    page.keys = RowPair::load(from, kWidth, count);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int token = threadIdx.x % 4 * 2 + i % 2 + i / 2 * 8;
      page.values[i] =
          load_words(from + (kPageTokens + token) * kWidth + threadIdx.x % 32 / 4 * 8, token < count);
    }
    return page;
  }
};

/// The online softmax of rows g and g + 8, with scores in base two.
struct Running {
  float largest[2] = {kLowest, kLowest};
  float total[2] = {};  // This lane's part.
  float out[8][4] = {};

  /// Row g sees the first `visible` tokens of the page.
  __device__ void add(const RowPair& queries, const Page& page, float scale, int visible) {
    float scores[2][4] = {};
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      const uint32_t* low = queries.at[0][step / 2].at + step % 2 * 2;
      const uint32_t* high = queries.at[1][step / 2].at + step % 2 * 2;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint32_t* key = page.keys.at[half][step / 2].at + step % 2 * 2;
        mma_bf16(scores[half], {low[0], high[0], low[1], high[1]}, key[0], key[1]);
      }
    }
    uint32_t weights[4];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float own[4];
      float best = largest[row];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int token = threadIdx.x % 4 * 2 + i % 2 + i / 2 * 8;
        own[i] = token < visible + 8 * row ? scores[i / 2][2 * row + i % 2] * scale : -INFINITY;
        best = fmaxf(best, own[i]);
      }
      best = reduce_lanes<MaxOf, 4>(best);
      const float shrink = exp2f(largest[row] - best);
      largest[row] = best;
#pragma unroll
      for (float& score : own) score = exp2f(score - best);
      total[row] = total[row] * shrink + ((own[0] + own[1]) + (own[2] + own[3]));
      weights[row] = pack_bf16(own[0], own[1]);
      weights[row + 2] = pack_bf16(own[2], own[3]);
#pragma unroll
      for (int i = 0; i < 16; ++i) out[i / 2][2 * row + i % 2] *= shrink;
    }
#pragma unroll
    for (int col = 0; col < 8; ++col) {
      const uint32_t halves = col % 2 == 0 ? 0x5410 : 0x7632;
      mma_bf16(out[col], {weights[0], weights[1], weights[2], weights[3]},
               __byte_perm(page.values[0].at[col / 2], page.values[1].at[col / 2], halves),
               __byte_perm(page.values[2].at[col / 2], page.values[3].at[col / 2], halves));
    }
  }

  /// Calls `take(row, column, chunk, largest, total)` for this lane's four chunks.
  template <class Take>
  __device__ void for_each_chunk(const Take& take) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float sum = reduce_lanes<SumOf, 4>(total[row]);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        Chunk chunk;
#pragma unroll
        for (int i = 0; i < kChunk; ++i) chunk.at[i] = out[i][2 * row + half];
        take(threadIdx.x % 32 / 4 + 8 * row, threadIdx.x % 4 * 16 + 8 * half, chunk, largest[row], sum);
      }
    }
  }
};

__device__ void store_mean(uint16_t* to, const Chunk& sum, float total) {
  const float inverse = 1 / total;
  const auto pair = [&](int i) { return pack_bf16(sum.at[i] * inverse, sum.at[i + 1] * inverse); };
  *reinterpret_cast<uint4*>(to) = {pair(0), pair(2), pair(4), pair(6)};
}

__device__ void merge_warps(const Running& running, int rows, uint16_t* out, int64_t stride) {
  struct alignas(16) Piece : Chunk {};
  __shared__ Piece sums[kSplitWarps][kTileRows][kWidth / kChunk + 1];  // Padded against bank conflicts.
  __shared__ float2 statistics[kSplitWarps][kTileRows];
  running.for_each_chunk([&](int row, int col, const Chunk& chunk, float largest, float total) {
    if (row >= rows) return;
    sums[threadIdx.x / 32][row][col / kChunk] = {chunk};
    if (col == 0) statistics[threadIdx.x / 32][row] = {largest, total};
  });
  __syncthreads();
  const int row = threadIdx.x / (kWidth / kChunk);
  const int chunk = threadIdx.x % (kWidth / kChunk);
  if (row >= rows) return;
  float largest = kLowest;
  for (int warp = 0; warp < kSplitWarps; ++warp) largest = fmaxf(largest, statistics[warp][row].x);
  Chunk sum = {};
  float total = 0;
  for (int warp = 0; warp < kSplitWarps; ++warp) {
    const float weight = exp2f(statistics[warp][row].x - largest);
    total += weight * statistics[warp][row].y;
    const Piece piece = sums[warp][row][chunk];
#pragma unroll
    for (int i = 0; i < kChunk; ++i) sum.at[i] += weight * piece.at[i];
  }
  store_mean(out + row * stride + chunk * kChunk, sum, total);
}

template <int kSplit>
__global__ void __launch_bounds__(kSplit > 1 ? kSplit * 32 : kWarps * 32, kSplit > 1 ? 1 : 3)
    attend_by_mma(State state, PagedAttention attention) {
  const KeyValues& cache = attention.cache;
  const int warp = threadIdx.x / 32;
  const int item = kSplit > 1 ? blockIdx.x : blockIdx.x * kWarps + warp;
  if (kSplit > 1) let_next_kernel_start();
  // The plan is older than the last kernel, so it is read before the wait.
  if (item / cache.heads >= state.progress->planned.tiles) {
    wait_for_last_kernel();
    return;
  }
  const Tile tile = state.tiles[item / cache.heads];
  const int head = item % cache.heads;
  const int length = tile.position + tile.rows;
  const int32_t* pages = state.pages_of(tile.seat);
  const auto page_at = [&](int token) { return token < length ? pages[token / kPageTokens] : 0; };
  const auto load_page = [&](int page, int token) {
    return Page::load(static_cast<const uint16_t*>(cache.data) + cache.keys_of(page, head), length - token);
  };
  constexpr int kStep = kSplit * kPageTokens;
  int token = warp % kSplit * kPageTokens;
  const int first_page = page_at(token);
  int next_page = page_at(token + kStep);
  wait_for_last_kernel();

  const RowPair queries = RowPair::load(attention.queries.row<uint16_t>(tile.row) + head * kWidth,
                                        attention.queries.stride, tile.rows);
  Page page = load_page(first_page, token);
  Running running;
  for (; token < length; token += kStep) {
    const Page next = load_page(next_page, token + kStep);
    next_page = page_at(token + 2 * kStep);
    running.add(queries, page, attention.scale * kLog2E, tile.position + threadIdx.x % 32 / 4 + 1 - token);
    page = next;
  }
  uint16_t* out = attention.out.row<uint16_t>(tile.row) + head * kWidth;
  if constexpr (kSplit > 1) {
    merge_warps(running, tile.rows, out, attention.out.stride);
  } else {
    running.for_each_chunk([&](int row, int col, const Chunk& chunk, float /*largest*/, float total) {
      if (row < tile.rows) store_mean(out + row * attention.out.stride + col, chunk, total);
    });
  }
}

/// For fp32 and for other widths. A block takes a tile and a head, and a warp one row at a time: a lane
/// scores each of 32 tokens, and then adds up every 32nd column of their values.
template <class T>
__global__ void __launch_bounds__(kWarps * 32) attend_by_lanes(State state, PagedAttention attention) {
  extern __shared__ float room[];
  const KeyValues& cache = attention.cache;
  if (blockIdx.x / cache.heads >= state.progress->planned.tiles) return;
  const Tile tile = state.tiles[blockIdx.x / cache.heads];
  const int head = blockIdx.x % cache.heads;
  const int width = cache.head_width;
  const int lane = threadIdx.x % 32;
  float* query = room + threadIdx.x / 32 * 2 * width;
  float* sums = query + width;
  const int32_t* pages = state.pages_of(tile.seat);
  const auto key_at = [&](int token) {
    return static_cast<const T*>(cache.data) + cache.keys_of(pages[token / kPageTokens], head) +
           token % kPageTokens * width;
  };
  for (int row = threadIdx.x / 32; row < tile.rows; row += kWarps) {
    for (int col = lane; col < width; col += 32) {
      query[col] = load_element(attention.queries, tile.row + row, head * width + col) * attention.scale;
      sums[col] = 0;
    }
    __syncwarp();
    const int length = tile.position + row + 1;
    float largest = kLowest;
    float total = 0;
    for (int first = 0; first < length; first += 32) {
      float score = -INFINITY;
      if (first + lane < length) {
        const T* key = key_at(first + lane);
        score = 0;
#pragma unroll 8
        for (int col = 0; col < width; ++col) score += query[col] * static_cast<float>(key[col]);
      }
      const float best = fmaxf(largest, reduce_lanes<MaxOf>(score));
      const float shrink = expf(largest - best);
      const float weight = expf(score - best);
      largest = best;
      total = total * shrink + reduce_lanes<SumOf>(weight);
      for (int col = lane; col - lane < width; col += 32) {
        float sum = 0;
#pragma unroll 8
        for (int i = 0; i < min(32, length - first); ++i) {
          const float value = col < width ? static_cast<float>(key_at(first + i)[cache.block() + col]) : 0.0F;
          sum += __shfl_sync(~0U, weight, i) * value;
        }
        if (col < width) sums[col] = sums[col] * shrink + sum;
      }
    }
    for (int col = lane; col < width; col += 32)
      store_element(attention.out, tile.row + row, head * width + col, sums[col] / total);
    __syncwarp();
  }
}

}  // namespace

void attend_pages(const State& state, const PagedAttention& attention, const Launcher& launcher) {
  const KeyValues& cache = attention.cache;
  require_shape(attention.queries, attention.out.rows, cache.heads * cache.head_width, "the queries");
  const int items = attention.tiles * cache.heads;
  if (cache.dtype != DType::kBf16 || cache.head_width != kWidth) {
    const auto kernel = cache.dtype == DType::kF32 ? attend_by_lanes<float> : attend_by_lanes<__nv_bfloat16>;
    kernel<<<items, kWarps * 32, kWarps * 2 * cache.head_width * sizeof(float), launcher.stream>>>(state,
                                                                                                   attention);
    THRONG_CHECK_LAUNCH();
  } else if (!attention.batch_invariant && (items <= 2 * launcher.multiprocessors || attention.tiles == 1)) {
    launch_early(attend_by_mma<kSplitWarps>, {items, kSplitWarps * 32}, launcher, state, attention);
  } else {
    launch_early(attend_by_mma<1>, {ceil_div(items, kWarps), kWarps * 32}, launcher, state, attention);
  }
}

}  // namespace throng::kernels
