// The paper's claims, judged on differences between runs with the same seed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/paper/results.hpp"
#include "experiments/statistics.hpp"
#include "report/table.hpp"

namespace throng::paper {

enum class Finding { kHolds, kReversed, kUndecided, kIdentical, kTooFewSeeds, kTooFewConverged };

/// With fewer seeds than this, all of them would agree on a sign by chance more often than once in 20.
constexpr size_t kLeastSeeds = 6;

/// `gains` are positive where they favour a claim.
Finding judge(const BySeed& gains);

struct Verdict {
  std::string claim;
  BySeed gains;  ///< In points of success, or in dialogues saved.
  bool in_dialogues = false;
  Finding finding = Finding::kUndecided;
  std::string paper;  ///< The gain that the paper has, or what it says.
  std::string remark;
};

// Each leaves out the claims whose systems were not run.
std::vector<Verdict> main_verdicts(const Results& results, const std::string& learner);
std::vector<Verdict> bandit_verdicts(const Results& results, const std::string& learner);
/// The default learner under MUST, against the paper's best system and against the rule system.
std::vector<Verdict> target_verdicts(const Results& results);

ReportTable verdict_table(const Results& results, const std::string& title,
                          const std::vector<Verdict>& verdicts);
/// The main verdicts, with a column for each learner.
ReportTable verdict_overview(const Results& results);

}  // namespace throng::paper
