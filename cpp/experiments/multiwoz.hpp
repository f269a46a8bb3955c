// Trains policies for the multi-domain task: one run for each strategy and seed, one after another.
#pragma once

#include "experiments/experiment.hpp"

namespace throng {

std::unique_ptr<Experiment> make_multiwoz(const Settings& config);

}  // namespace throng
