// Whole episodes in one kernel. A warp plays 32 episodes of one run. Each lane runs the rules for its own
// episode and leaves a state in shared memory; the warp then computes the policy for four live states at a
// time, so lanes whose episodes have ended still do their share of the arithmetic.
#include "kernels/rollout.hpp"

#include "cuda/check.hpp"
#include "kernels/policy_forward.cuh"
#include "rl/rollout.hpp"

namespace throng::kernels {
namespace {

constexpr int kWarpLanes = 32;
constexpr int kWarps = 2;
constexpr int kThreads = 256;

/// Both strides are an odd number of words, so that lanes fall in different banks.
struct WarpScratch {
  State states[kWarpLanes];
  float outputs[kWarpLanes][kPolicyOutputs];
};
static_assert(sizeof(State) % 8 == 4 && kPolicyOutputs % 2 == 1);

__device__ void forward_live_states(const float* weights, uint32_t live, WarpScratch& scratch, int lane) {
  const int group = lane / kGroupLanes;
  while (live != 0) {
    int owner = kNone;
    for (int next = 0; next < kWarpLanes / kGroupLanes && live != 0; ++next, live &= live - 1) {
      if (next == group) owner = __ffs(static_cast<int>(live)) - 1;
    }
    const State& state = scratch.states[max(owner, 0)];
    float outputs[kPolicyOutputs];
    policy_forward(weights, state.features, owner == kNone ? 0 : state.size, lane % kGroupLanes, outputs);
    if (owner == kNone || lane % kGroupLanes != 0) continue;
#pragma unroll
    for (int o = 0; o < kPolicyOutputs; ++o) scratch.outputs[owner][o] = outputs[o];
  }
}

__global__ void __launch_bounds__(kWarps* kWarpLanes)
    play_episodes(const __grid_constant__ Rollout job, int warps_per_run) {
  __shared__ WarpScratch scratches[kWarps];
  const int lane = static_cast<int>(threadIdx.x % kWarpLanes);
  const int warp = static_cast<int>(blockIdx.x * kWarps + threadIdx.x / kWarpLanes);
  const int run = warp / warps_per_run;
  if (run >= job.runs) return;
  const int index = warp % warps_per_run * kWarpLanes + lane;
  WarpScratch& scratch = scratches[threadIdx.x / kWarpLanes];

  Player player(job, run, index);
  bool live = index < job.count && player.begin();
  while (true) {
    live = live && player.observe(scratch.states[lane]);
    const uint32_t all_live = __ballot_sync(0xffffffff, live);
    if (all_live == 0) return;
    __syncwarp();
    if (job.weights != nullptr)
      forward_live_states(job.weights + run * policy_size(policy_rows(job.task)), all_live, scratch, lane);
    __syncwarp();
    live = live && player.act(scratch.states[lane], scratch.outputs[lane]);
  }
}

__global__ void store_answers(ActCache cache, int count) {
  const int request = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (request < count) cache.remember(request);
}

__global__ void store_replies(ReplyCache cache, int model, int count) {
  const int request = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (request < count) cache.remember(model, request);
}

}  // namespace

void play(const Rollout& job, cudaStream_t stream) {
  if (job.runs == 0 || job.count == 0) return;
  const int warps_per_run = ceil_div(job.count, kWarpLanes);
  play_episodes<<<ceil_div(job.runs * warps_per_run, kWarps), kWarps * kWarpLanes, 0, stream>>>(
      job, warps_per_run);
  THRONG_CHECK_LAUNCH();
}

void remember_acts(const ActCache& cache, int count, cudaStream_t stream) {
  if (count == 0) return;
  store_answers<<<ceil_div(count, kThreads), kThreads, 0, stream>>>(cache, count);
  THRONG_CHECK_LAUNCH();
}

void remember_replies(const ReplyCache& cache, int model, int count, cudaStream_t stream) {
  if (count == 0) return;
  store_replies<<<ceil_div(count, kThreads), kThreads, 0, stream>>>(cache, model, count);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels
