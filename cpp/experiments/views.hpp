// How the reports of all experiments show what was measured over seeds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "experiments/samples.hpp"
#include "experiments/statistics.hpp"
#include "report/bars.hpp"
#include "report/chart.hpp"
#include "report/page.hpp"

namespace throng {

/// A headline figure. Runs are compared on those that have the same name.
struct Measure {
  std::string name;
  BySeed by_seed;
  int decimals = 2;
  std::string table = "Results";  ///< Its title. Figures that must not share a column have different ones.
};

/// Gives CSV the mean and the ends of its interval, under `name`.
void add_numbers(Cell& cell, const std::string& name, const Interval& interval);

/// The mean and its interval.
Cell mean_cell(const BySeed& by_seed, int decimals = 1);
/// The same, with strict success as an aside.
Cell success_cell(const BySeed& success, const BySeed& strict);
/// Such as "+0.5 ± 0.6".
Cell difference_cell(const Interval& interval, int decimals);
/// Adds the paper's figure to a cell, if there is one.
Cell beside_paper(Cell cell, std::optional<double> published, int decimals = 1);
/// With a plus or a minus sign, unless it shows as zero.
std::string signed_number(double value, int decimals);
/// Such as "mean of 32 seeds ± 95% interval".
std::string interval_words(size_t seeds);

/// The mean with its band, thinned to at most 200 points.
Series mean_series(const std::string& name, const std::map<int64_t, BySeed>& points);

/// The means as steps: each holds from the point before, or from zero, up to its own.
Series step_series(const std::string& name, const std::map<int64_t, BySeed>& points);

void add_bar(BarSeries& series, const BySeed& by_seed);

/// Why a policy's dialogues failed.
struct Failures {
  std::string policy;
  std::vector<std::string> users;
  std::vector<std::string> causes;
  std::vector<std::vector<BySeed>> rates;  ///< [user][cause], in percent of all dialogues.
};

/// A table and its bars, less the causes that never occur.
void add_failures(ReportPage& page, const std::string& name, const Failures& failures);

/// Folded, but for the first that failed.
void add_samples(ReportPage& page, const std::vector<SampleDialogue>& samples);

}  // namespace throng
