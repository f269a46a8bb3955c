// The losses over replies. A batch has a few thousand items at most, so one block takes them all, and its
// sums need no second launch.
#include "kernels/reply_losses.hpp"

#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"

namespace throng::kernels {
namespace {

constexpr int kThreads = 256;

template <class Job>
__global__ void __launch_bounds__(kThreads) sum_items_of(const __grid_constant__ Job job) {
  rlhf::Sums sums;
  for (int index = static_cast<int>(threadIdx.x); index < job.count; index += kThreads)
    sums.add(job.item(index));
  for (float& sum : sums.of) sum = reduce_block<SumOf>(sum);
  if (threadIdx.x == 0) job.finish(sums);
}

}  // namespace

template <class Job>
void sum_items(const Job& job, cudaStream_t stream) {
  sum_items_of<<<1, kThreads, 0, stream>>>(job);
  THRONG_CHECK_LAUNCH();
}

template void sum_items(const rlhf::PairLoss&, cudaStream_t);
template void sum_items(const rlhf::TokenCredit&, cudaStream_t);
template void sum_items(const rlhf::TokenLoss&, cudaStream_t);

}  // namespace throng::kernels
