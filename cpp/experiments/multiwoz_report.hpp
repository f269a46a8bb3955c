// A multi-domain experiment's results as tables and charts.
#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

constexpr int kMultiwozResultsFormat = 1;

ReportPage multiwoz_report(const StoredRun& run);
std::string multiwoz_summary(const Json& results);
std::vector<Measure> multiwoz_measures(const Json& results);
std::vector<Chart> multiwoz_curves(const StoredRun& run);

}  // namespace throng
