#pragma once

#include "experiments/experiment.hpp"

namespace throng {

/// The RLHF paper, from the corpus and a base model to its tables.
std::unique_ptr<Experiment> make_rlhf(const Settings& config);

}  // namespace throng
