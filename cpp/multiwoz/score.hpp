// Corpus scores: how a system's replies to the corpus's own users would have served their goals.
#pragma once

#include "experiments/statistics.hpp"
#include "multiwoz/bleu.hpp"
#include "multiwoz/predictions.hpp"
#include "multiwoz/prepare.hpp"

namespace throng::multiwoz {

struct DomainVerdict {
  std::string domain;
  std::string mismatch;  ///< Why no right venue was offered; empty where one was.
  Words missing;         ///< The wanted slots that were not given.
};

struct DialogueVerdict {
  std::string id;
  std::vector<DomainVerdict> domains;
  BleuCounts bleu;

  [[nodiscard]] bool informs() const;
  [[nodiscard]] bool succeeds() const;
  /// Why it does not succeed; empty where it does.
  [[nodiscard]] std::string reason() const;
};

/// A domain succeeds only in a dialogue in which every domain informs.
struct DomainScores {
  int dialogues = 0;
  Interval inform;
  Interval success;
};

/// Percentages, with 95% intervals from a bootstrap over dialogues that has a fixed seed.
struct Scores {
  std::string scorer;
  /// Where the states, the domains and the BLEU references came from, and any other oracle or fault used.
  Slots inputs;
  Words warnings;
  int turns = 0;
  Interval inform;
  Interval success;
  Interval bleu;
  Interval combined;  ///< (inform + success) / 2 + BLEU
  Ordered<DomainScores> domains;
  std::vector<DialogueVerdict> verdicts;
};

struct StandardOptions {
  Path booked_domains;
  bool gold_state = false;  ///< Gold states are also used if any turn has no state.
  Path states = {};         ///< Gold states in place of the corpus's.
  Path references = {};     ///< Normalised references in place of the corpus's.
};

/// The standardised evaluator of Nekvinda and Dušek (2021). Scores cover the dialogues and turns given.
Scores standard_scores(const PreparedCorpus& corpus, const Predictions& predictions,
                       const StandardOptions& options);

struct UbarOptions {
  bool gold_state = false;
  TrainTimes times = TrainTimes::kReversed;
};

/// The scorer of DAMD and UBAR.
Scores ubar_scores(const PreparedCorpus& corpus, const Predictions& predictions, const UbarOptions& options);

/// A text as UBAR's tokeniser gives it back: punctuation sticks to words, but not to placeholders.
std::string ubar_round_trip(std::string_view text);

/// The corpus's own responses and domains, with its annotated states.
Predictions gold_predictions(const PreparedCorpus& corpus);

}  // namespace throng::multiwoz
