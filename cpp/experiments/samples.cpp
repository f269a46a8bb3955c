#include "experiments/samples.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "data/json_fields.hpp"
#include "rl/transcript.hpp"

namespace throng {

THRONG_JSON_FIELDS(SampleTurn, user, user_act, heard, system, system_act)
THRONG_JSON_FIELDS(SampleDialogue, user, goal, cause, strict_success, failed_turn, turns)

std::vector<SampleDialogue> sample_dialogues(Environment& environment, const TestedPolicy& policy,
                                             Trial trial, const Words& names) {
  constexpr int kMostSearched = 500;
  trial.dialogues = std::min(trial.dialogues, kMostSearched);
  trial.keep_outcomes = true;
  const Evaluation evaluation = evaluate(environment, policy, trial);
  std::set<std::tuple<int, Ending, bool>> seen;
  std::vector<SampleDialogue> samples;
  for (size_t i = 0; i < evaluation.outcomes.size(); ++i) {
    const Outcome& outcome = evaluation.outcomes[i];
    const bool unearned = outcome.ending == Ending::kSuccess && !outcome.strict;
    if (!seen.emplace(outcome.user, outcome.ending, unearned).second) continue;
    const Transcript transcript = transcribe(environment, evaluation, i);
    samples.push_back({names[outcome.user],
                       transcript.goal_text,
                       cause_of(outcome.ending),
                       outcome.strict,
                       transcript.failed_turn,
                       {}});
    for (const Transcript::Turn& turn : transcript.turns) {
      samples.back().turns.push_back({turn.said, turn.has_act ? kUserActNames[index_of(turn.user.act)] : "",
                                      turn.understood, turn.answer,
                                      turn.answered ? kSystemActNames[index_of(turn.system.act)] : ""});
    }
  }
  return samples;
}

}  // namespace throng
