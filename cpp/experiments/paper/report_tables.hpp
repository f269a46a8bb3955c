// The paper's tables from our runs. Systems and users that were not run are left out.
#pragma once

#include "experiments/paper/results.hpp"
#include "report/page.hpp"

namespace throng::paper {

/// Success by system and user, with strict success and the paper's figure.
ReportTable success_table(const Results& results, const std::string& learner, const std::string& title,
                          const Words& systems, const Words& users);

/// Those of tables 2, 7, 8, 9 and 11 that were asked for.
void add_learner_tables(ReportPage& page, const Results& results, const std::string& learner);

/// Every system of a learner: its mean success, its turns and its time to converge.
ReportTable systems_table(const Results& results, const std::string& learner);

/// Table 12.
ReportTable language_table(const Results& results);

}  // namespace throng::paper
