#include "core/error.hpp"
#include "multiwoz/judge.hpp"
#include "multiwoz/standard_text.hpp"

namespace throng::multiwoz {
namespace {

std::string predicted_span(State state) {
  for (auto& [domain, slots] : state) {
    for (auto& slot : slots) slot.first = standard_slot(slot.first);
  }
  return belief_span(state);
}

DialogueVerdict judge(const PreparedDialogue& dialogue, const std::vector<PredictedTurn>& turns,
                      const DamdDatabase& database, bool gold_state) {
  static const Slots markers{{"phone", "[value_phone]"},
                             {"address", "[value_address]"},
                             {"postcode", "[value_postcode]"},
                             {"id", "[value_id]"},
                             {"reference", "[value_reference]"}};
  DialogueVerdict verdict{dialogue.id, {}, {}};
  std::vector<State> beliefs;
  for (size_t i = 0; i < turns.size(); ++i) {
    const PreparedTurn& gold = dialogue.turns[i];
    verdict.bleu.add(ubar_round_trip(turns[i].response), ubar_round_trip(gold.response));
    beliefs.push_back(
        parse_belief_span(ubar_round_trip(gold_state ? gold.belief : predicted_span(*turns[i].state))));
  }
  for (const auto& part : dialogue.cleaned_goal) {
    const std::string& domain = part.first;
    std::vector<TurnEvidence> evidence;
    for (size_t i = 0; i < turns.size(); ++i) {
      const PreparedTurn& gold = dialogue.turns[i];
      if (has_word(gold.domains, domain)) {
        // A failed booking counts too: the original looks for "ok" in "booking: unable", and finds it.
        evidence.push_back({turns[i].response, lookup(beliefs[i], domain), gold.tries_booking()});
      }
    }
    const JudgeRules rules{markers,
                           {"[value_name]", "[value_id]"},
                           [&](const Slots& constraints) { return database.venues(domain, constraints); },
                           false};
    verdict.domains.push_back(judge_domain(domain, part.second, evidence, rules));
  }
  return verdict;
}

}  // namespace

std::string ubar_round_trip(std::string_view text) {
  static const Rewrite around_placeholders[] = {{"[", Regex(R"( ?(\[value_[a-z]+\]))"), " $1 "}};
  static const Slots clean_up{{" .", "."},     {" ?", "?"},     {" !", "!"},   {" ,", ","},
                              {" ' ", "'"},    {" n't", "n't"}, {" 'm", "'m"}, {" 's", "'s"},
                              {" 've", "'ve"}, {" 're", "'re"}};
  // Decoding puts a space after each added token, besides the one that the next word brings.
  std::string result = "  " + single_spaced(text);
  rewrite(result, around_placeholders);
  for (const auto& [from, to] : clean_up) substitute(result, from, to);
  return single_spaced(result);
}

Scores ubar_scores(const PreparedCorpus& corpus, const Predictions& predictions, const UbarOptions& options) {
  Scores scores;
  scores.scorer = "ubar";
  const auto dialogues = matching_dialogues(corpus, predictions, scores);
  const int stateless = count_turns(predictions, [](const PredictedTurn& turn) { return !turn.state; });
  require(options.gold_state || stateless == 0,
          "{} of {} turns have no state; --gold-state uses the corpus's", stateless, scores.turns);
  const auto lacks_placeholders = [](const PredictedTurn& turn) {
    return !contains(turn.response, "[value_");
  };
  if (count_turns(predictions, lacks_placeholders) == scores.turns) {
    scores.warnings.emplace_back(
        "no response has a placeholder like [value_name], the only form that this scorer reads");
  }
  scores.inputs = {
      {"states", options.gold_state ? "gold, from the corpus" : "predicted"},
      {"domains", "gold"},
      {"bookings", "gold"},
      {"train times", options.times == TrainTimes::kReversed ? "reversed, as published" : "corrected"},
      {"references", "the corpus, delexicalised as by DAMD and spaced as by UBAR's tokeniser"}};
  const DamdDatabase database(corpus.cleaned_databases, options.times);
  for (size_t i = 0; i < dialogues.size(); ++i) {
    scores.verdicts.push_back(judge(*dialogues[i], predictions[i].second, database, options.gold_state));
  }
  summarize(scores, &BleuCounts::damd);
  return scores;
}

}  // namespace throng::multiwoz
