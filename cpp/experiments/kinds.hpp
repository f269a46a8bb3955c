#pragma once

#include <span>

#include "experiments/experiment.hpp"
#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

/// How to run an experiment, and how to show what it stored.
struct ExperimentKind {
  const char* name;  ///< The value of `experiment` in its config and its results.
  std::unique_ptr<Experiment> (*make)(const Settings& config);  ///< Null for a sweep, which only runs others.
  ReportPage (*report)(const StoredRun& run);
  std::string (*summary)(const Json& results);  ///< For a terminal.
  // What it brings to a comparison.
  std::vector<Measure> (*measures)(const Json& results);
  std::vector<Chart> (*curves)(const StoredRun& run);
};

std::span<const ExperimentKind> experiment_kinds();

}  // namespace throng
