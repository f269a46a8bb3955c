// Reports on finished runs of any experiment. They need no data, model or device.
#pragma once

#include <string>
#include <vector>

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng {

ReportPage report_of(const StoredRun& run);
/// For a terminal.
std::string summary_of(const StoredRun& run);

/// What a run brings to a comparison.
struct Digest {
  std::vector<Measure> measures;
  std::vector<Chart> curves;  ///< Those of several runs that have the same title are drawn together.
};
Digest digest_of(const StoredRun& run);

}  // namespace throng
