// Flash attention on tensor cores, for bf16 heads of width 64 under the tree mask of `AttentionMask`.
//
// A block owns 64 packed tokens of one head, in registers, and streams the tiles that they meet through two
// stages of shared memory. Tiles ignore the borders of sequences; a warp skips a tile that it cannot see, and
// masks only one that it sees in part. The backward pass is two kernels, one owning queries and one owning
// keys. That computes the scores twice, but needs no atomics, so its result is always the same. Outputs are
// overwritten.
#include "cuda/check.hpp"
#include "kernels/attention_flash.hpp"
#include "kernels/attention_tiles.cuh"
#include "kernels/block_reduce.cuh"

namespace throng::kernels {
namespace {

constexpr float kLog2E = 1.44269504F;
constexpr float kLowest =
    -1e30F;  // A finite first maximum, for queries that see nothing of their first tile.

__device__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ int clamp_row(const Attention& a, int row) { return min(row, static_cast<int>(a.out.rows) - 1); }

__device__ void await_tiles() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// Calls `work(stage, first row)` for the tiles from `begin` to `end`, each while the next is fetched. The
/// first must be in `stages[0]` already. On return the stages are free.
template <class Stage, class Fetch, class Work>
__device__ void stream_tiles(Stage (&stages)[2], int begin, int end, const Fetch& fetch, const Work& work) {
  __syncthreads();
  for (int first = begin, slot = 0; first < end; first += kTile, slot ^= 1) {
    if (first + kTile < end) fetch(stages[slot ^ 1], first + kTile);
    work(stages[slot], first);
    await_tiles();
  }
}

struct KeyStage {
  Tile keys;
  Tile values;
  int32_t ends[kTile];

  __device__ void fetch(const Attention& a, int first) {
    keys.fetch(a.slice(a.qkv, blockIdx.y, Attention::kKeys), first);
    values.fetch(a.slice(a.qkv, blockIdx.y, Attention::kValues), first);
    if (threadIdx.x < kTile)
      __pipeline_memcpy_async(&ends[threadIdx.x], a.mask.ends + clamp_row(a, first + threadIdx.x), 4);
  }

  /// The products of the warp's queries with these keys, minus infinity where hidden. False if all are.
  __device__ bool score(const RowFactor& queries, int first_query, int first_key, RowSums& scores) {
    const int warp_query = first_query + warp_first_row();
    const int2 pair = reinterpret_cast<const int2*>(ends)[tile_lane()];
    if (__all_sync(~0U, max(pair.x, pair.y) <= warp_query)) return false;
    scores.add_product<true>(queries, keys);
    if (__all_sync(~0U, first_key < first_query && min(pair.x, pair.y) >= warp_query + 16)) return true;
    scores.for_each([&](float& score, int n, int half, int member) {
      const int query = first_query + RowSums::row(half);
      const int col = RowSums::col(n, member);
      if (first_key + col > query || query >= ends[col]) score = -INFINITY;
    });
    return true;
  }
};

/// `DropoutRow::key_factor` for a lane's keys, in a form that lets the compiler share each hash between two.
__device__ void drop_keys(RowSums& sums, const DropoutRow (&masks)[2], int first_key) {
  sums.for_each([&](float& value, int n, int half, int member) {
    value *= masks[half].factor(first_key / 2 + RowSums::col(n / 2, member), n % 2);
  });
}

__global__ void __launch_bounds__(kTileThreads, 3) attend_tiles(const __grid_constant__ Attention a) {
  __shared__ KeyStage stages[2];
  const int head = blockIdx.y;
  const int first_query = blockIdx.x * kTile;
  const int begin = a.mask.roots[first_query] / kTile * kTile;
  const auto fetch = [&](KeyStage& stage, int first) { stage.fetch(a, first); };
  stages[1].keys.fetch(a.slice(a.qkv, head), first_query);
  fetch(stages[0], begin);
  const DropoutRow masks[2] = {a.dropout_row(head, first_query + RowSums::row(0)),
                               a.dropout_row(head, first_query + RowSums::row(1))};
  await_tiles();
  const RowFactor queries = RowFactor::load(stages[1].keys);

  const float scale = a.scale * kLog2E;
  float largest[2] = {kLowest, kLowest};  // Of the scaled scores.
  float sums[2] = {};
  RowSums out;
  stream_tiles(stages, begin, first_query + 1, fetch, [&](KeyStage& stage, int first_key) {
    RowSums weights;
    if (!stage.score(queries, first_query, first_key, weights)) return;
    float tops[2] = {-INFINITY, -INFINITY};
    weights.for_each([&](float& score, int, int half, int) { tops[half] = fmaxf(tops[half], score); });
    float keep[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float top = fmaxf(largest[half], scale * reduce_lanes<MaxOf, 4>(tops[half]));
      keep[half] = power_of_two(largest[half] - top);
      largest[half] = top;
      sums[half] *= keep[half];
    }
    out.for_each([&](float& value, int, int half, int) { value *= keep[half]; });
    weights.for_each([&](float& weight, int, int half, int) {
      weight = power_of_two(weight * scale - largest[half]);
      sums[half] += weight;
    });
    if (a.dropout.active()) drop_keys(weights, masks, first_key);
    out.add_product<false>(weights.rounded(), stage.values);
  });

#pragma unroll
  for (int half = 0; half < 2; ++half) {
    sums[half] = reduce_lanes<SumOf, 4>(sums[half]);
    const int query = first_query + RowSums::row(half);
    if (tile_lane() % 4 == 0 && query < a.out.rows)
      a.log_sums[a.index(head, query)] = largest[half] / kLog2E + logf(sums[half]);
  }
  out.store(a.slice(a.out, head), first_query, 1.0F / sums[0], 1.0F / sums[1], stages[0].keys);
}

/// The dot products of the lane's two rows in one factor with the same rows in another.
__device__ float2 row_dots(const RowFactor& a, const RowFactor& b) {
  float sums[2] = {};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const Chunk left = unpack_chunk(a.steps[k]);
    const Chunk right = unpack_chunk(b.steps[k]);
#pragma unroll
    for (int i = 0; i < kChunk; ++i) sums[i / 2 % 2] += left.at[i] * right.at[i];
  }
  return {reduce_lanes<SumOf, 4>(sums[0]), reduce_lanes<SumOf, 4>(sums[1])};
}

/// Its notes hold logarithms to base two.
__global__ void __launch_bounds__(kTileThreads, 3)
    differentiate_query_tiles(const __grid_constant__ Attention a,
                              const __grid_constant__ AttentionGradients d) {
  __shared__ KeyStage stages[2];
  __shared__ Tile outputs;
  const int head = blockIdx.y;
  const int first_query = blockIdx.x * kTile;
  const int begin = a.mask.roots[first_query] / kTile * kTile;
  const auto fetch = [&](KeyStage& stage, int first) { stage.fetch(a, first); };
  stages[1].keys.fetch(a.slice(a.qkv, head), first_query);
  stages[1].values.fetch(a.slice(d.out, head), first_query);
  outputs.fetch(a.slice(a.out, head), first_query);
  fetch(stages[0], begin);
  await_tiles();
  const RowFactor queries = RowFactor::load(stages[1].keys);
  const RowFactor douts = RowFactor::load(stages[1].values);
  const float2 deltas = row_dots(douts, RowFactor::load(outputs));
  DropoutRow masks[2];
  QueryNote notes[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = first_query + RowSums::row(half);
    masks[half] = a.dropout_row(head, query);
    notes[half] = {a.log_sums[a.index(head, clamp_row(a, query))] * kLog2E, half == 0 ? deltas.x : deltas.y,
                   masks[half].key};
    if (tile_lane() % 4 == 0 && query < a.out.rows) d.notes[a.index(head, query)] = notes[half];
  }

  const float scale = a.scale * kLog2E;
  RowSums dqueries;
  stream_tiles(stages, begin, first_query + 1, fetch, [&](KeyStage& stage, int first_key) {
    RowSums scores;
    if (!stage.score(queries, first_query, first_key, scores)) return;
    RowSums slopes;
    slopes.add_product<true>(douts, stage.values);
    if (a.dropout.active()) drop_keys(slopes, masks, first_key);
    slopes.for_each([&](float& slope, int n, int half, int member) {
      slope = power_of_two(scores.at[n][2 * half + member] * scale - notes[half].log_sum) *
              (slope - notes[half].delta);
    });
    dqueries.add_product<false>(slopes.rounded(), stage.keys);
  });
  dqueries.store(a.slice(d.qkv, head), first_query, a.scale, a.scale, outputs);
}

struct QueryStage {
  Tile queries;
  Tile douts;
  QueryNote notes[kTile];
};

/// Here a lane's rows are keys and its columns are queries.
__global__ void __launch_bounds__(kTileThreads, 2)
    differentiate_key_tiles(const __grid_constant__ Attention a,
                            const __grid_constant__ AttentionGradients d) {
  __shared__ QueryStage stages[2];
  const int head = blockIdx.y;
  const int first_key = blockIdx.x * kTile;
  const auto fetch = [&](QueryStage& stage, int first) {
    stage.queries.fetch(a.slice(a.qkv, head), first);
    stage.douts.fetch(a.slice(d.out, head), first);
    if (threadIdx.x < kTile)
      __pipeline_memcpy_async(&stage.notes[threadIdx.x],
                              d.notes + a.index(head, clamp_row(a, first + threadIdx.x)), sizeof(QueryNote));
  };
  stages[1].queries.fetch(a.slice(a.qkv, head, Attention::kKeys), first_key);
  stages[1].douts.fetch(a.slice(a.qkv, head, Attention::kValues), first_key);
  fetch(stages[0], first_key);
  const auto end_of = [&](int row) { return a.mask.ends[clamp_row(a, first_key + row)]; };
  const int ends[2] = {end_of(RowSums::row(0)), end_of(RowSums::row(1))};
  const int end = __reduce_max_sync(~0U, max(end_of(tile_lane()), end_of(tile_lane() + 32)));
  DropoutRow mask = a.dropout.row(0);
  const uint32_t pair = (first_key + warp_first_row()) / 2 + tile_lane() / 4;
  await_tiles();
  const RowFactor keys = RowFactor::load(stages[1].queries);
  const RowFactor values = RowFactor::load(stages[1].douts);

  const float scale = a.scale * kLog2E;
  RowSums dkeys;
  RowSums dvalues;
  stream_tiles(stages, first_key, end, fetch, [&](QueryStage& stage, int first_query) {
    if (__all_sync(~0U, max(ends[0], ends[1]) <= first_query)) return;
    RowSums weights;
    RowSums slopes;
    weights.add_product<true>(keys, stage.queries);
    slopes.add_product<true>(values, stage.douts);
    if (!__all_sync(~0U, first_key < first_query && min(ends[0], ends[1]) >= first_query + kTile)) {
      weights.for_each([&](float& score, int n, int half, int member) {
        const int query = first_query + RowSums::col(n, member);
        if (first_key + RowSums::row(half) > query || query >= ends[half]) score = -INFINITY;
      });
    }
    weights.for_each([&](float& weight, int n, int half, int member) {
      const QueryNote note = stage.notes[RowSums::col(n, member)];
      float& slope = slopes.at[n][2 * half + member];
      const float probability = power_of_two(weight * scale - note.log_sum);
      mask.key = note.dropout_key;
      weight = probability * mask.factor(pair, half);
      slope = weight * slope - probability * note.delta;
    });
    dvalues.add_product<false>(weights.rounded(), stage.douts);
    dkeys.add_product<false>(slopes.rounded(), stage.queries);
  });
  dkeys.store(a.slice(d.qkv, head, Attention::kKeys), first_key, a.scale, a.scale, stages[0].queries);
  dvalues.store(a.slice(d.qkv, head, Attention::kValues), first_key, 1.0F, 1.0F, stages[0].douts);
}

dim3 grid_for(const Attention& attention) {
  return dim3(ceil_div<int64_t>(attention.out.rows, kTile), attention.heads);
}

}  // namespace

bool suits_flash_attention(const Attention& attention, const AttentionGradients& gradients) {
  bool suits = attention.head_width() == kTile && attention.out.rows > 0 && attention.scale > 0;
  for (const Tensor& tensor : {attention.qkv, attention.out, gradients.qkv, gradients.out}) {
    const bool aligned = reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && tensor.stride % 8 == 0;
    suits = suits && (!tensor || (tensor.dtype == DType::kBf16 && aligned));
  }
  return suits;
}

void flash_attention(const Attention& attention, cudaStream_t stream) {
  attend_tiles<<<grid_for(attention), kTileThreads, 0, stream>>>(attention);
  THRONG_CHECK_LAUNCH();
}

void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              cudaStream_t stream) {
  differentiate_query_tiles<<<grid_for(attention), kTileThreads, 0, stream>>>(attention, gradients);
  THRONG_CHECK_LAUNCH();
  differentiate_key_tiles<<<grid_for(attention), kTileThreads, 0, stream>>>(attention, gradients);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
