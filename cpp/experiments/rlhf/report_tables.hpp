// The tests' scores as tables. Each names its scorer and its oracle inputs, and has no rows if its tests were
// not run.
#pragma once

#include "experiments/rlhf/scores.hpp"
#include "report/table.hpp"

namespace throng::rlhf::exam {

/// Such as "test goals without fail parts, every listed act heard".
std::string condition_words(const Scores& scores, const std::string& goal_kind, const std::string& hearing);

ReportTable table_1(const Scores& scores);
/// The same columns, for the systems that the paper does not have.
ReportTable further_systems(const Scores& scores);
ReportTable table_2(const Scores& scores);
/// The same rows, by the standardised scorer.
ReportTable standard_table_2(const Scores& scores);

/// Table 1 with all systems, narrow enough for a terminal.
ReportTable headline_table(const Scores& scores);

/// Both scorers in the setting that `test` names.
ReportTable corpus_table(const Scores& scores, const std::string& test);
ReportTable simulator_table(const Scores& scores, const std::string& goal_kind, const std::string& hearing);
/// Success with the crowd's users and with those held out.
ReportTable users_table(const Scores& scores);

}  // namespace throng::rlhf::exam
