#include "experiments/experiment.hpp"

#include "core/error.hpp"
#include "experiments/kinds.hpp"
#include "experiments/multiwoz.hpp"
#include "experiments/multiwoz_report.hpp"
#include "experiments/must.hpp"
#include "experiments/must_report.hpp"
#include "experiments/paper/experiment.hpp"
#include "experiments/paper/report.hpp"
#include "experiments/rlhf/experiment.hpp"
#include "experiments/rlhf/report.hpp"
#include "experiments/sweep_report.hpp"
#include "experiments/tune.hpp"
#include "experiments/tune_report.hpp"

namespace throng {

std::span<const ExperimentKind> experiment_kinds() {
  static constexpr ExperimentKind kKinds[] = {
      {"must", make_must, must_report, must_summary, must_measures, must_curves},
      {"multiwoz", make_multiwoz, multiwoz_report, multiwoz_summary, multiwoz_measures, multiwoz_curves},
      {"paper", make_paper, paper_report, paper_summary, paper_measures, paper_curves},
      {"rlhf", make_rlhf, rlhf_report, rlhf_summary, rlhf_measures, rlhf_curves},
      {"tune", make_tune, tune_report, tune_summary, tune_measures, tune_curves},
      {"sweep", nullptr, sweep_report, sweep_summary, sweep_measures, sweep_curves},  // It must stay last.
  };
  return kKinds;
}

void Experiment::add_user(const outside::User& /*user*/) {
  fail("only an experiment of the kind \"must\" takes users written outside the engine");
}

std::unique_ptr<Experiment> make_experiment(const Settings& config) {
  Settings::Texts names;
  for (const ExperimentKind& kind : experiment_kinds()) {
    if (kind.make != nullptr) names.emplace_back(kind.name);
  }
  auto experiment = experiment_kinds()[config.choice("experiment", names)].make(config);
  config.reject_unknown_keys();
  return experiment;
}

}  // namespace throng
