// A language model's side of the multi-domain dialogues. The rules take a thread for each talk, which works
// on it in local memory; a block copies each prompt out of its ring. All outputs are overwritten.
#include "kernels/dialogue_launch.cuh"
#include "kernels/online.hpp"

namespace throng::kernels {
namespace {

using namespace ubar;

constexpr int kCopyThreads = 128;

__global__ void __launch_bounds__(kDialogueThreads, 16) open_in_lanes(const __grid_constant__ Opening job) {
  const int row = dialogue_index();
  if (row >= job.seating.count) return;
  Talk talk;
  job.open(talk, row);
  job.seating.talks[job.seating.seats[row].lane] = talk;
}

__global__ void copy_prompts(const __grid_constant__ Prompting job) {
  job.write(static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x), kCopyThreads);
}

__global__ void __launch_bounds__(kDialogueThreads, 16)
    answer_in_lanes(const __grid_constant__ Answering job) {
  const int row = dialogue_index();
  if (row >= job.seating.count) return;
  Talk& stored = job.seating.talks[job.seating.seats[row].lane];
  Talk talk = stored;
  job.answer(talk, row);
  stored = talk;
}

}  // namespace

void open_talks(const Opening& job, cudaStream_t stream) {
  launch_dialogues(open_in_lanes, job.seating.count, stream, job);
}

void write_prompts(const Prompting& job, cudaStream_t stream) {
  if (job.seating.count == 0) return;
  copy_prompts<<<job.seating.count, kCopyThreads, 0, stream>>>(job);
  THRONG_CHECK_LAUNCH();
}

void answer_replies(const Answering& job, cudaStream_t stream) {
  launch_dialogues(answer_in_lanes, job.seating.count, stream, job);
}

}  // namespace throng::kernels
