// Chooses or scores the token of each pick, from the distribution of nn/decode/sampling.hpp.
//
// A block takes one row of logits. A greedy pick reads it once. A sampled one reads it again for each pass,
// from the second-level cache: top-k and top-p each find their cut-off by radix selection on the ranks, and
// the draw narrows from a warp's share of the tokens to one token. Nothing is sorted.
#include <cub/block/block_scan.cuh>

#include "core/error.hpp"
#include "kernels/block_reduce.cuh"
#include "kernels/overlap.cuh"
#include "nn/decode/sampling.hpp"

namespace throng::kernels {
namespace {

using namespace decode;
using Count = unsigned long long;

constexpr int kThreads = 1024;
constexpr int kDigitBits = 11;
constexpr int kBinsEach = (1 << kDigitBits) / kThreads;

struct Row {
  const float* logits;
  int count;

  /// Logits past the end read as minus infinity.
  [[nodiscard]] __device__ float4 four(int first) const {
    float4 values = *reinterpret_cast<const float4*>(logits + first);
    if (first + 1 >= count) values.y = -INFINITY;
    if (first + 2 >= count) values.z = -INFINITY;
    if (first + 3 >= count) values.w = -INFINITY;
    return values;
  }

  /// Calls `visit(logit)` for this thread's part, when `threads` share the tokens from `begin` to `end`.
  template <class Visit>
  __device__ void for_each(int begin, int end, int thread, int threads, const Visit& visit) const {
#pragma unroll 4
    for (int first = begin + 4 * thread; first < end; first += 4 * threads) {
      const float4 values = four(first);
      for (const float logit : {values.x, values.y, values.z, values.w}) visit(logit);
    }
  }
};

struct Best {
  float logit;
  int token;
  float sum;  ///< Of e^(logit - the best) over all tokens.
};

__device__ Best find_best(const Row& row) {
  Best own = {-FLT_MAX, 0, 0};
  float plain_sum = 0;  // It is finite only if every logit is.
#pragma unroll 4
  for (int first = 4 * threadIdx.x; first < row.count; first += 4 * kThreads) {
    const float4 four = row.four(first);
    const float values[] = {four.x, four.y, four.z, four.w};
    const float before = own.logit;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (first + i < row.count) plain_sum += values[i];
      if (values[i] > own.logit) own = {values[i], first + i, own.sum};
    }
    own.sum *= fast_exp(before - own.logit);
    for (const float logit : values) own.sum += fast_exp(logit - own.logit);
  }
  const float largest = reduce_block<MaxOf>(own.logit);
  const float sum = reduce_block<SumOf>(isfinite(plain_sum) ? own.sum * fast_exp(own.logit - largest) : NAN);
  const float lowest_token =
      -reduce_block<MaxOf>(own.logit == largest ? -static_cast<float>(own.token) : -INFINITY);
  return {largest, static_cast<int>(lowest_token), sum};
}

/// A running sum over the block: what the earlier threads hold, and what all hold.
struct Prefix {
  Count before;
  Count total;
};

__device__ __noinline__ Prefix prefix_of(Count own) {
  using Scan = cub::BlockScan<Count, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  Prefix prefix;
  Scan(storage).ExclusiveSum(own, prefix.before, prefix.total);
  __syncthreads();
  return prefix;
}

/// An item in a running sum, and how far into it a place lies.
struct Spot {
  int item;
  Count into;
};

/// Exactly one thread has found the spot.
__device__ Spot share_spot(bool found, const Spot& own) {
  __shared__ Spot spot;
  if (found) spot = own;
  __syncthreads();
  const Spot shared = spot;
  __syncthreads();
  return shared;
}

/// The least rank up to which there are `top_k` tokens or, if that is zero, `top_p` of the weight.
__device__ uint32_t find_cutoff(const Row& row, const Distribution& distribution, int top_k, float top_p) {
  __shared__ Count bins[1 << kDigitBits];
  uint32_t cutoff = 0;
  Count place = 0;
  for (int known = 0; known < 32; known += kDigitBits) {
    const int shift = max(32 - known - kDigitBits, 0);
    const uint32_t known_bits = ~(UINT32_MAX >> known);
    for (int i = 0; i < kBinsEach; ++i) bins[threadIdx.x * kBinsEach + i] = 0;
    __syncthreads();
    row.for_each(0, row.count, threadIdx.x, kThreads, [&](float logit) {
      const uint32_t rank = distribution.rank(logit);
      if ((rank & known_bits) != cutoff || rank > distribution.cutoff || rank == kLastRank) return;
      Count* bin = &bins[(rank & ~known_bits) >> shift];
      if (top_k > 0) {
        atomicAdd(reinterpret_cast<unsigned*>(bin), 1U);  // The low half, as 64-bit additions are slower.
      } else {
        atomicAdd(bin, Count{distribution.weight(logit)});
      }
    });
    __syncthreads();
    static_assert(kBinsEach == 2);
    const Count low = bins[2 * threadIdx.x];
    const Count both = low + bins[2 * threadIdx.x + 1];
    const Prefix prefix = prefix_of(both);
    if (known == 0) place = (top_k > 0 ? top_k : nucleus_weight(top_p, prefix.total)) - 1;
    if (place >= prefix.total) return distribution.cutoff;
    const Count into = place - prefix.before;
    const int bin = 2 * threadIdx.x;
    const Spot spot = share_spot(into < both, into < low ? Spot{bin, into} : Spot{bin + 1, into - low});
    cutoff |= static_cast<uint32_t>(spot.item) << shift;
    place = spot.into;
  }
  return cutoff;
}

__device__ void complete_sampled(const Row& row, float largest, Pick& pick) {
  const Sampling& sampling = pick.sampling;
  Distribution distribution{largest, sampling.temperature};
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 0 ? sampling.top_k > 0 && sampling.top_k < row.count : sampling.top_p < 1)
      distribution.cutoff = find_cutoff(row, distribution, pass == 0 ? sampling.top_k : 0, sampling.top_p);
  }
  const int span = round_up(ceil_div(row.count, kThreads / 32), 4);
  const int warp = threadIdx.x / 32;
  Count own = 0;
  row.for_each(warp * span, min((warp + 1) * span, row.count), threadIdx.x % 32, 32,
               [&](float logit) { own += distribution.weight(logit); });
  const Prefix prefix = prefix_of(own);
  if (pick.token < 0) {
    const Count place = draw_below(pick.key, prefix.total);
    Spot spot =
        share_spot(place - prefix.before < own, {warp * span, place - __shfl_sync(~0U, prefix.before, 0)});
    for (; pick.token < 0; spot.item += kThreads) {
      const int token = spot.item + threadIdx.x;
      const Count weight = token < row.count ? distribution.weight(row.logits[token]) : 0;
      const Prefix near = prefix_of(weight);
      if (spot.into < near.total) pick.token = share_spot(spot.into - near.before < weight, {token, 0}).item;
      spot.into -= near.total;
    }
  }
  pick.log_prob = distribution.log_prob(row.logits[pick.token], prefix.total);
}

__global__ void __launch_bounds__(kThreads, 1) pick_by_block(State state, Tensor logits, bool gathered) {
  wait_for_last_kernel();
  if (blockIdx.x >= state.progress->planned.picks) return;
  const Row row = {logits.row(gathered ? blockIdx.x : state.pick_rows[blockIdx.x]),
                   static_cast<int>(logits.cols)};
  Pick pick = state.picks[blockIdx.x];
  const Best best = find_best(row);
  if (!isfinite(best.sum)) {
    pick.token = 0;
    state.progress->not_finite = 1;
  } else if (pick.sampling.temperature > 0) {
    complete_sampled(row, best.logit, pick);
  } else {
    if (pick.token < 0) pick.token = best.token;
    pick.log_prob = row.logits[pick.token] - best.logit - logf(best.sum);
  }
  if (threadIdx.x == 0) state.picks[blockIdx.x] = pick;
}

}  // namespace

void pick_tokens(const State& state, const Tensor& logits, bool gathered, const Launcher& launcher) {
  require(logits.dtype == DType::kF32 && logits.stride % 4 == 0,
          "logits must be fp32, in rows padded to four");
  launch_early(pick_by_block, {static_cast<int>(logits.rows), kThreads}, launcher, state, logits, gathered);
}

}  // namespace throng::kernels
