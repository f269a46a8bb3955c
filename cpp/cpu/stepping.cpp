#include "cpu/stepping.hpp"

#include <algorithm>

#include "cpu/dialogues.hpp"
#include "outside/multiwoz_step.hpp"
#include "outside/search_step.hpp"

namespace throng::cpu {
namespace {

/// Row by row, so that the rules find it in the cache.
void zero_observation(const outside::Step& step, int index, size_t width) {
  std::fill_n(step.out.observations + index * width, width, 0.0F);
}

}  // namespace

void step_search(const outside::SearchStep& job) {
  for_each_dialogue(job.play.count, [&](int index) {
    if (!job.play.resume) zero_observation(job.step, index, job.play.task.state_width());
    outside::Stepper(job, index).run();
  });
}

void step_multiwoz(const outside::MultiwozStep& job) {
  for_each_dialogue(job.lanes.count, [&](int index) {
    zero_observation(job.step, index, multidomain::kFeatures);
    job.run(job.lanes.states[index], index);
  });
}

}  // namespace throng::cpu
