#include "multiwoz/judge.hpp"

#include "core/error.hpp"
#include "experiments/bootstrap.hpp"
#include "multiwoz/cleaner.hpp"
#include "multiwoz/tally.hpp"

namespace throng::multiwoz {
namespace {

bool includes(const Venues& all, const Venues& some) {
  return std::includes(all.begin(), all.end(), some.begin(), some.end());
}

bool is_wanted(const std::string& slot, const std::string& domain, const DomainGoal& goal) {
  if (slot == "reference") return goal.books;
  if (domain == "train" && slot != "id") return false;
  return std::any_of(goal.requests.begin(), goal.requests.end(),
                     [&slot](const std::string& request) { return short_slot(request) == slot; });
}

std::string mismatch_of(const std::string& domain, const DomainGoal& goal,
                        const std::vector<TurnEvidence>& turns, const JudgeRules& rules) {
  if (!has_venues(domain) || lookup(goal.constraints, "name") != nullptr) return "";
  Venues offer;
  bool has_offered = false;
  for (const TurnEvidence& turn : turns) {
    const auto is_said = [&turn](const std::string& text) { return contains(turn.response, text); };
    if (std::none_of(rules.offers.begin(), rules.offers.end(), is_said)) continue;
    has_offered = true;
    Venues found = turn.constraints != nullptr ? rules.query(*turn.constraints) : Venues();
    if (rules.strict ? offer.empty() || !includes(found, offer) : !includes(offer, found))
      offer = std::move(found);
  }
  if (offer.empty()) {
    if (domain == "train" && !is_wanted("id", domain, goal)) return "";
    return has_offered ? "the state of the offer matches no venue" : "no venue was offered";
  }
  const Venues right = rules.query(goal.constraints);
  const auto wrong = std::count_if(offer.begin(), offer.end(), [&right](int venue) {
    return !std::binary_search(right.begin(), right.end(), venue);
  });
  if (rules.strict ? wrong == 0 : wrong < std::ssize(offer)) return "";
  return fmt::format("the goal rules out {} of {} offered", wrong, offer.size());
}

}  // namespace

bool DialogueVerdict::informs() const {
  return std::all_of(domains.begin(), domains.end(), [](const auto& part) { return part.mismatch.empty(); });
}

bool DialogueVerdict::succeeds() const {
  return informs() &&
         std::all_of(domains.begin(), domains.end(), [](const auto& part) { return part.missing.empty(); });
}

std::string DialogueVerdict::reason() const {
  Words reasons;
  for (const DomainVerdict& part : domains) {
    if (!part.mismatch.empty()) reasons.push_back(part.domain + ": " + part.mismatch);
    if (!part.missing.empty()) reasons.push_back(part.domain + ": no " + join(part.missing, ", no "));
  }
  return join(reasons, "; ");
}

DomainVerdict judge_domain(const std::string& domain, const DomainGoal& goal,
                           const std::vector<TurnEvidence>& turns, const JudgeRules& rules) {
  DomainVerdict verdict{domain, mismatch_of(domain, goal, turns, rules), {}};
  for (const auto& marker : rules.markers) {
    const auto gives = [&marker](const TurnEvidence& turn) {
      return contains(turn.response, marker.second) && (marker.first != "reference" || turn.is_booked);
    };
    if (is_wanted(marker.first, domain, goal) && std::none_of(turns.begin(), turns.end(), gives)) {
      verdict.missing.push_back(marker.first);
    }
  }
  return verdict;
}

std::vector<const PreparedDialogue*> matching_dialogues(const PreparedCorpus& corpus,
                                                        const Predictions& predictions, Scores& scores) {
  require(!predictions.empty(), "there are no dialogues to score");
  std::vector<const PreparedDialogue*> dialogues;
  size_t missing_turns = 0;
  for (const auto& [id, turns] : predictions) {
    const PreparedDialogue* dialogue = corpus.find(id);
    require(dialogue != nullptr, "the dialogue {} is not in the split being scored; --split chooses another",
            id);
    require(turns.size() <= dialogue->turns.size(),
            "the dialogue {} has {} system turns, and {} are predicted", id, dialogue->turns.size(),
            turns.size());
    missing_turns += dialogue->turns.size() - turns.size();
    scores.turns += static_cast<int>(turns.size());
    dialogues.push_back(dialogue);
  }
  if (dialogues.size() < corpus.dialogues.size()) {
    scores.warnings.push_back(fmt::format("only {} of {} dialogues are predicted and scored",
                                          dialogues.size(), corpus.dialogues.size()));
  }
  if (missing_turns > 0) {
    scores.warnings.push_back(fmt::format("turns missing from the ends of dialogues: {}", missing_turns));
  }
  return dialogues;
}

int count_turns(const Predictions& predictions, bool (*lacks)(const PredictedTurn&)) {
  int count = 0;
  for (const auto& [id, turns] : predictions)
    count += static_cast<int>(std::count_if(turns.begin(), turns.end(), lacks));
  return count;
}

void summarize(Scores& scores, double (BleuCounts::*bleu)() const) {
  // Sorted, so that the intervals do not depend on the order of the file.
  std::sort(scores.verdicts.begin(), scores.verdicts.end(),
            [](const auto& a, const auto& b) { return a.id < b.id; });
  std::vector<Tally> whole;
  Ordered<std::vector<Tally>> by_domain;
  for (const DialogueVerdict& verdict : scores.verdicts) {
    whole.push_back({1, verdict.informs() ? 1 : 0, verdict.succeeds() ? 1 : 0, verdict.bleu});
    for (const DomainVerdict& part : verdict.domains) {
      entry(by_domain, part.domain)
          .push_back({1, part.mismatch.empty() ? 1 : 0, verdict.informs() && part.missing.empty() ? 1 : 0});
    }
  }
  const auto figures_of = [bleu](const Tally& sum) { return sum.figures(bleu); };
  const auto figures = bootstrap(whole, figures_of);
  scores.inform = figures[0].interval();
  scores.success = figures[1].interval();
  scores.bleu = figures[2].interval();
  scores.combined = figures[3].interval();
  std::sort(by_domain.begin(), by_domain.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [domain, tallies] : by_domain) {
    const auto rates = bootstrap(tallies, figures_of);
    entry(scores.domains, domain) = {static_cast<int>(tallies.size()), rates[0].interval(),
                                     rates[1].interval()};
  }
}

Predictions gold_predictions(const PreparedCorpus& corpus) {
  Predictions predictions;
  for (const PreparedDialogue& dialogue : corpus.dialogues) {
    auto& turns = predictions.emplace_back(dialogue.id, std::vector<PredictedTurn>()).second;
    for (const PreparedTurn& turn : dialogue.turns)
      turns.push_back({turn.response, turn.state, turn.domains});
  }
  return predictions;
}

}  // namespace throng::multiwoz
