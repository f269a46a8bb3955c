// The claims of the RLHF paper and of the systems beyond it, judged on paired differences.
#pragma once

#include "experiments/rlhf/scores.hpp"
#include "report/table.hpp"

namespace throng::rlhf::exam {

/// That one system scores above another in a test.
struct Claim {
  std::string words;
  std::string better;
  std::string worse;
  std::string test;
  bool on_corpus = true;
};

/// All of them, whether or not their systems were run.
std::vector<Claim> claims(const Scores& scores);
/// The combined score of each scorer on the corpus, and success against the simulator.
Words judged_figures(const Claim& claim);

enum class Finding : uint8_t { kHolds, kDoesNotHold, kNotShown, kIdentical, kTooFewDialogues };

/// With fewer dialogues or goals than this, a bootstrap's interval is much too narrow.
constexpr int kLeastUnits = 30;

Finding judge(const Gain& gain);

// Each leaves out the claims whose tests were not run.
ReportTable corpus_verdicts(const Scores& scores);
ReportTable simulator_verdicts(const Scores& scores);
/// The claims on the corpus for which the paper has figures, narrow enough for a terminal.
ReportTable main_verdicts(const Scores& scores);

}  // namespace throng::rlhf::exam
