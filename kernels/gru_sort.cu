// Overwrites a `GruSchedule` by a counting sort in one block, with a thread for each possible length.
// Sentences of one length come in any order, which cannot change their results. A length out of range is
// clamped here and reported by gru_head.
#include "kernels/gru_sort.hpp"

#include <algorithm>

#include "cuda/check.hpp"

namespace throng::kernels {
namespace {

constexpr int kMaxThreads = kMaxSentenceLength + 1;

__global__ void __launch_bounds__(kMaxThreads) gru_sort_by_length(SentenceBatch batch, GruSchedule schedule) {
  __shared__ int counts[kMaxThreads];
  __shared__ int longer[kMaxThreads];
  const int thread = threadIdx.x;
  const auto length_of = [&](int index) { return min(max(batch.lengths[index], 0), batch.stride); };

  counts[thread] = 0;
  if (thread < 2 * kGruDirections) schedule.taken[thread] = 0;
  __syncthreads();
#pragma unroll 4
  for (int index = thread; index < batch.count; index += blockDim.x) atomicAdd(&counts[length_of(index)], 1);
  __syncthreads();

  int sum = 0;
  for (int length = thread + 1; length <= batch.stride; ++length) sum += counts[length];
  longer[thread] = sum;
  __syncthreads();
  if (thread <= batch.stride) {
    int slabs = 0;
    for (int position = 0; position < thread; ++position) slabs += ceil_div(longer[position], kGruOctet);
    schedule.first_slab[thread] = slabs;
  }
  __syncthreads();

#pragma unroll 4
  for (int index = thread; index < batch.count; index += blockDim.x) {
    const int length = length_of(index);
    const int rank = atomicAdd(&longer[length], 1);
    schedule.order[rank] = index;
    schedule.lengths[rank] = length;
  }
}

}  // namespace

void gru_sort(const SentenceBatch& batch, const GruSchedule& schedule, cudaStream_t stream) {
  require(batch.stride <= kMaxSentenceLength, "cannot sort rows of {} tokens", batch.stride);
  const int threads = std::min(round_up(std::max(batch.count, batch.stride + 1), 32), kMaxThreads);
  gru_sort_by_length<<<1, threads, 0, stream>>>(batch, schedule);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
