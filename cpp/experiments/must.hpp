#pragma once

#include "experiments/experiment.hpp"

namespace throng {

/// Trains seeds × strategies against a task's users, and tests every policy against every user.
std::unique_ptr<Experiment> make_must(const Settings& config);

}  // namespace throng
