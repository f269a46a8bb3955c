// The paper's figures from our runs. Systems and users that were not run are left out.
#pragma once

#include "experiments/paper/results.hpp"
#include "report/chart.hpp"
#include "report/page.hpp"

namespace throng::paper {

/// The systems' mean success during training with `users`, or with all their own if that is empty.
Chart learning_curves(const Results& results, const std::string& learner, const std::string& title,
                      const Words& systems, const Words& users = {});

/// Those of figures 1(a) and 2 to 6 that were asked for.
void add_learner_figures(ReportPage& page, const Results& results, const std::string& learner);

/// Figure 1(b).
Drawing act_distributions(const Results& results);

}  // namespace throng::paper
