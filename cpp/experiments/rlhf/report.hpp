// The report on the RLHF paper's experiment. It reads the results, and the metrics for its curves.
#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

ReportPage rlhf_report(const StoredRun& run);
/// Table 1 and the main verdicts, for a terminal; or how training went, if no system was tested.
std::string rlhf_summary(const Json& results);
std::vector<Measure> rlhf_measures(const Json& results);
std::vector<Chart> rlhf_curves(const StoredRun& run);

/// How the run falls short of the paper's model, corpus and tests. Empty if it does not.
std::string rlhf_caveat(const Json& results);

}  // namespace throng
