// Advantages for a population. A block takes a run and a thread an episode; a prefix sum of the episodes'
// lengths lists the run's steps without gaps. Overwrites `order` and `summaries`.
#include "kernels/credit.hpp"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/check.hpp"
#include "rl/update.hpp"

namespace throng::kernels {
namespace {

constexpr int kThreads = 128;

struct Totals {
  Moments advantages;
  int episodes = 0;

  __device__ Totals operator+(const Totals& other) const {
    return {{advantages.sum + other.advantages.sum, advantages.squares + other.advantages.squares},
            episodes + other.episodes};
  }
};

__global__ void __launch_bounds__(kThreads) credit_by_run(const __grid_constant__ Update job) {
  using Scan = cub::BlockScan<int, kThreads>;
  using Reduce = cub::BlockReduce<Totals, kThreads>;
  __shared__ Scan::TempStorage scan_storage;
  __shared__ Reduce::TempStorage reduce_storage;
  const int run = static_cast<int>(blockIdx.x);
  const Objective objective = job.objective_of(run);

  Totals own;
  int steps = 0;
  for (int first = 0; first < job.batch.capacity; first += kThreads) {
    const int index = first + static_cast<int>(threadIdx.x);
    const int turns = index < job.batch.capacity ? job.batch.turns[job.batch.slot(run, index)] : 0;
    int before = 0;
    int added = 0;
    Scan(scan_storage).ExclusiveSum(turns, before, added);
    __syncthreads();
    if (turns > 0) {
      throng::assign_credit(objective, job.batch.episode(run, index), turns, own.advantages);
      ++own.episodes;
    }
    for (int turn = 0; turn < turns; ++turn)
      job.order_of(run)[steps + before + turn] = index * kMaxTurns + turn;
    steps += added;
  }
  const Totals all = Reduce(reduce_storage).Sum(own);
  if (threadIdx.x == 0) job.summaries[run] = summarise_batch(objective, all.episodes, steps, all.advantages);
}

}  // namespace

void assign_credit(const Update& job, cudaStream_t stream) {
  credit_by_run<<<job.runs, kThreads, 0, stream>>>(job);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
