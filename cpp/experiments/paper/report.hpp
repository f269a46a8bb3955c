// The report on the experiment behind the MUST paper. It reads nothing but the results.
#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

ReportPage paper_report(const StoredRun& run);
/// Table 2's means and the verdicts, for a terminal.
std::string paper_summary(const Json& json);
std::vector<Measure> paper_measures(const Json& json);
std::vector<Chart> paper_curves(const StoredRun& run);

}  // namespace throng
