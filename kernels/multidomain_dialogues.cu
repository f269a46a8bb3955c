// The multi-domain rules, with a thread for each dialogue. A thread works on its dialogue in local memory,
// where the same field of a warp's dialogues lies side by side. All outputs are overwritten but the tallies.
#include "cuda/check.hpp"
#include "kernels/multidomain.hpp"

namespace throng::kernels {
namespace {

using namespace multidomain;

constexpr int kMostThreads = 64;

__device__ int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void __launch_bounds__(kMostThreads, 16) play_dialogues(const __grid_constant__ ScriptedPlay job) {
  if (thread_index() < job.count) job.play(thread_index());
}

__global__ void __launch_bounds__(kMostThreads, 16)
    start_dialogues(const __grid_constant__ Lanes lanes, RandomKey series, uint64_t first) {
  if (thread_index() >= lanes.count) return;
  Lane lane;
  lanes.start(lane, thread_index(), series, first);
  lanes.states[thread_index()] = lane;
}

__global__ void __launch_bounds__(kMostThreads, 16)
    exchange_utterances(const __grid_constant__ Exchange job) {
  const int index = thread_index();
  if (index >= job.lanes.count || job.lanes.states[index].finished) return;
  Lane lane = job.lanes.states[index];
  job.advance(lane, index);
  job.lanes.states[index] = lane;
}

__global__ void word_utterances(const __grid_constant__ Speech job) {
  if (thread_index() < job.count) job.word(thread_index());
}

/// The dialogues of a warp take different branches, and so take turns. A batch too small to fill the device
/// therefore finishes sooner in warps that are mostly empty.
int threads_for(int dialogues) {
  constexpr int kBlocksWanted = 2048;
  int threads = 2;
  while (threads < kMostThreads && dialogues > threads * kBlocksWanted) threads *= 2;
  return threads;
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), int dialogues, cudaStream_t stream, const Arguments&... arguments) {
  if (dialogues == 0) return;
  const int threads = threads_for(dialogues);
  kernel<<<ceil_div(dialogues, threads), threads, 0, stream>>>(arguments...);
  THRONG_CHECK_LAUNCH();
}

}  // namespace

void play_scripted(const ScriptedPlay& job, cudaStream_t stream) {
  launch(play_dialogues, job.count, stream, job);
}

void start_lanes(const Lanes& lanes, RandomKey series, uint64_t first, cudaStream_t stream) {
  launch(start_dialogues, lanes.count, stream, lanes, series, first);
}

void exchange(const Exchange& job, cudaStream_t stream) {
  launch(exchange_utterances, job.lanes.count, stream, job);
}

void word_users(const Speech& job, cudaStream_t stream) { launch(word_utterances, job.count, stream, job); }

}  // namespace throng::kernels
