#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

constexpr int kSweepResultsFormat = 1;

/// A row for each point, and a comparison of the first few that have finished in the sweep's `folder`.
ReportPage sweep_page(const Json& results, const Path& folder);

ReportPage sweep_report(const StoredRun& run);
std::string sweep_summary(const Json& results);
/// Fails: it is the points of a sweep that can be compared with other runs.
std::vector<Measure> sweep_measures(const Json& results);
std::vector<Chart> sweep_curves(const StoredRun& run);

}  // namespace throng
