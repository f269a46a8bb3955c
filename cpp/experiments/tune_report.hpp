// A tuning run's results as tables and charts.
#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

ReportPage tune_report(const StoredRun& run);
std::string tune_summary(const Json& results);
std::vector<Measure> tune_measures(const Json& results);
std::vector<Chart> tune_curves(const StoredRun& run);

}  // namespace throng
