#pragma once

#include <string>
#include <vector>

#include "experiments/stored_run.hpp"
#include "report/page.hpp"

namespace throng {

struct Comparison {
  ReportPage page;
  std::string summary;  ///< For a terminal.
};

/// Sets runs side by side: their settings, headline figures and curves. Each run's figures are also given as
/// differences from those of the first run of its experiment.
Comparison compare_runs(const std::vector<StoredRun>& runs);
/// The same, at the end of a page. It returns the summary.
std::string add_comparison(ReportPage& page, const std::vector<StoredRun>& runs);

}  // namespace throng
