// A MUST experiment's results as tables and charts.
#pragma once

#include <string>

#include "experiments/must_config.hpp"
#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

constexpr int kMustResultsFormat = 1;

/// For each strategy, the mean and interval of its runs' final tests.
Json summarise_strategies(const MustConfig& config, const Json& runs);

ReportPage must_report(const StoredRun& run);
std::string must_summary(const Json& results);
std::vector<Measure> must_measures(const Json& results);
std::vector<Chart> must_curves(const StoredRun& run);

}  // namespace throng
