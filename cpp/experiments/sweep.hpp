#pragma once

#include "experiments/points.hpp"

namespace throng {

/// Checks the inputs and the memory of every unfinished point, runs them, and writes the sweep's results and
/// all the reports. A point that fails does not stop the others: it is an error once they have run and been
/// reported.
void run_sweep(Backend& backend, const Points& points);

}  // namespace throng
