// The replay's rules mapped over threads: one for each run when filing, one for each episode when rebuilding.
#include "kernels/replay.hpp"

#include "cuda/check.hpp"
#include "rl/replay.hpp"

namespace throng::kernels {
namespace {

constexpr int kThreads = 64;

__global__ void file_by_run(const __grid_constant__ Replay job, uint32_t first, int count) {
  const int run = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (run < job.runs) job.file(run, first, count);
}

__global__ void __launch_bounds__(kThreads) rebuild_by_episode(const __grid_constant__ Replay job, int pass) {
  const int slot = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int run = slot / job.batch.capacity;
  if (run < job.runs) job.rebuild(run, slot % job.batch.capacity, pass);
}

}  // namespace

void file_episodes(const Replay& job, uint32_t first, int count, cudaStream_t stream) {
  file_by_run<<<ceil_div(job.runs, kThreads), kThreads, 0, stream>>>(job, first, count);
  THRONG_CHECK_LAUNCH();
}

void rebuild_batch(const Replay& job, int pass, cudaStream_t stream) {
  rebuild_by_episode<<<ceil_div(job.runs * job.batch.capacity, kThreads), kThreads, 0, stream>>>(job, pass);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
