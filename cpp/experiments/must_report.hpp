// A MUST experiment's results as tables and charts.
#pragma once

#include <string>

#include "experiments/must_config.hpp"
#include "experiments/run_folder.hpp"

namespace throng {

/// For each strategy, the mean and interval of its runs' final tests.
Json summarise_strategies(const MustConfig& config, const Json& runs);

std::string must_summary(const Json& results);

/// The contents of `report.html`. It reads the folder's config and metrics.
std::string must_report(const MustConfig& config, const Json& results, const RunFolder& folder);

}  // namespace throng
