// What the stages that train and gather data stored, as tables and charts. A table has no rows if its stages
// were not run.
#pragma once

#include "experiments/stored_run.hpp"
#include "experiments/views.hpp"

namespace throng::rlhf::exam {

ReportTable tuning_table(const Json& results);
ReportTable preferences_table(const Json& results);
/// Of reward models, DPO and IPO.
ReportTable accuracy_table(const Json& results);
ReportTable ppo_table(const Json& results);
ReportTable dialogues_table(const Json& results);
ReportTable time_table(const Json& results);
/// A sentence for each stage that was stopped.
Words stoppages(const Json& results);

/// The last models' validation losses and accuracies.
std::vector<Measure> training_measures(const Json& results);

struct TrainingCharts {
  std::vector<Chart> curves;
  std::vector<Chart> shares;  ///< Of the users, for each crowd system that has several.
};

TrainingCharts training_charts(const StoredRun& run);

}  // namespace throng::rlhf::exam
