#pragma once

#include "experiments/experiment.hpp"

namespace throng {

/// Trains and tests all that the MUST paper's tables and figures need.
std::unique_ptr<Experiment> make_paper(const Settings& config);

}  // namespace throng
