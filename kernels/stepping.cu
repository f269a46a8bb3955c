// Steps with a caller's actions, a thread for each environment. Observations are nearly all zeros, so they
// are cleared in one sweep and each thread writes only its few other entries. Tallies are added to.
#include "kernels/stepping.hpp"

#include "kernels/dialogue_launch.cuh"
#include "outside/multiwoz_step.hpp"
#include "outside/search_step.hpp"

namespace throng::kernels {
namespace {

__global__ void __launch_bounds__(kDialogueThreads)
    step_episodes(const __grid_constant__ outside::SearchStep job) {
  const int index = dialogue_index();
  if (index < job.play.count) outside::Stepper(job, index).run();
}

__global__ void __launch_bounds__(kDialogueThreads, 16)
    step_lanes(const __grid_constant__ outside::MultiwozStep job) {
  const int index = dialogue_index();
  if (index >= job.lanes.count) return;
  multidomain::Lane lane = job.lanes.states[index];
  job.run(lane, index);
  job.lanes.states[index] = lane;
}

void zero_observations(const outside::Step& step, size_t count, size_t width, cudaStream_t stream) {
  THRONG_CUDA_CHECK(cudaMemsetAsync(step.out.observations, 0, count * width * sizeof(float), stream));
}

}  // namespace

void step_search(const outside::SearchStep& job, cudaStream_t stream) {
  if (!job.play.resume) zero_observations(job.step, job.play.count, job.play.task.state_width(), stream);
  launch_dialogues(step_episodes, job.play.count, stream, job);
}

void step_multiwoz(const outside::MultiwozStep& job, cudaStream_t stream) {
  zero_observations(job.step, job.lanes.count, multidomain::kFeatures, stream);
  launch_dialogues(step_lanes, job.lanes.count, stream, job);
}

}  // namespace throng::kernels
