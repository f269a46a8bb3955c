// What the two scorers share.
#pragma once

#include <functional>

#include "multiwoz/score.hpp"

namespace throng::multiwoz {

/// One turn, as it bears on one domain.
struct TurnEvidence {
  std::string_view response;
  const Slots* constraints;  ///< Null where the state lacks the domain.
  bool is_booked;
};

/// The points on which the scorers differ.
struct JudgeRules {
  /// For phone, address, postcode, id and reference: the text that gives it.
  Slots markers;
  /// The texts that offer a venue.
  Words offers;
  std::function<Venues(const Slots& constraints)> query;
  /// Whether all of the offer must suit the goal, and not just a part.
  bool strict;
};

/// `turns` are those that are about `domain`.
DomainVerdict judge_domain(const std::string& domain, const DomainGoal& goal,
                           const std::vector<TurnEvidence>& turns, const JudgeRules& rules);

/// The corpus's dialogue for each prediction. Counts the turns, and warns of what the predictions leave out.
std::vector<const PreparedDialogue*> matching_dialogues(const PreparedCorpus& corpus,
                                                        const Predictions& predictions, Scores& scores);

/// The number of turns for which `lacks` holds.
int count_turns(const Predictions& predictions, bool (*lacks)(const PredictedTurn&));

/// Fills in the figures from the verdicts.
void summarize(Scores& scores, double (BleuCounts::*bleu)() const);

}  // namespace throng::multiwoz
