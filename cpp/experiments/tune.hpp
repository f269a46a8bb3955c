#pragma once

#include "experiments/experiment.hpp"

namespace throng {

/// Tunes a GPT-2, or trains one from scratch, on JSON Lines text.
std::unique_ptr<Experiment> make_tune(const Settings& config);

}  // namespace throng
