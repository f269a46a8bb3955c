// The multi-domain rules, with a thread for each dialogue. A thread works on its dialogue in local memory,
// where the same field of a warp's dialogues lies side by side. All outputs are overwritten but the tallies.
#include "kernels/dialogue_launch.cuh"
#include "kernels/multidomain.hpp"

namespace throng::kernels {
namespace {

using namespace multidomain;

__global__ void __launch_bounds__(kDialogueThreads, 16)
    play_dialogues(const __grid_constant__ ScriptedPlay job) {
  if (dialogue_index() < job.count) job.play(dialogue_index());
}

__global__ void __launch_bounds__(kDialogueThreads, 16)
    start_dialogues(const __grid_constant__ Lanes lanes, RandomKey series, uint64_t first) {
  if (dialogue_index() >= lanes.count) return;
  Lane lane;
  lanes.start(lane, dialogue_index(), series, first);
  lanes.states[dialogue_index()] = lane;
}

__global__ void __launch_bounds__(kDialogueThreads, 16)
    exchange_utterances(const __grid_constant__ Exchange job) {
  const int index = dialogue_index();
  if (index >= job.lanes.count || job.lanes.states[index].finished) return;
  Lane lane = job.lanes.states[index];
  job.advance(lane, index);
  job.lanes.states[index] = lane;
}

__global__ void word_utterances(const __grid_constant__ Speech job) {
  if (dialogue_index() < job.count) job.word(dialogue_index());
}

}  // namespace

void play_scripted(const ScriptedPlay& job, cudaStream_t stream) {
  launch_dialogues(play_dialogues, job.count, stream, job);
}

void start_lanes(const Lanes& lanes, RandomKey series, uint64_t first, cudaStream_t stream) {
  launch_dialogues(start_dialogues, lanes.count, stream, lanes, series, first);
}

void exchange(const Exchange& job, cudaStream_t stream) {
  launch_dialogues(exchange_utterances, job.lanes.count, stream, job);
}

void word_users(const Speech& job, cudaStream_t stream) {
  launch_dialogues(word_utterances, job.count, stream, job);
}

}  // namespace throng::kernels
