#include <exception>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "multiwoz/fuzzy.hpp"
#include "multiwoz/judge.hpp"
#include "multiwoz/standard_text.hpp"

namespace throng::multiwoz {
namespace {

/// A time that does not start `HH:MM` counts as midnight.
int minutes_of(std::string_view time) {
  if (time.size() < 5 || time[2] != ':') return 0;
  const int hours = small_number(time.substr(0, 2));
  const int minutes = small_number(time.substr(3, 2));
  return hours < 0 || minutes < 0 ? 0 : 60 * hours + minutes;
}

bool accepts_anything(std::string_view value) {
  return is_one_of(value,
                   {"dontcare", "dont care", "don't care", "do n't care", "do not care", "not mentioned"});
}

/// One domain's table, as the evaluator queries it.
class StandardTable {
 public:
  StandardTable(const std::string& domain, std::vector<Slots> rows)
      : key_(domain == "train" ? "trainid" : "id") {
    for (Slots& row : rows) {
      for (auto& [slot, value] : row) {
        slot = standard_slot(slot);
        // The evaluator's copy of the table has this one spelling corrected.
        if (value == "mutliple sports") value = standard_value("type", value);
      }
    }
    require(!rows.empty(), "the corpus's {} database is empty", domain);
    for (const auto& [slot, value] : rows.front()) {
      if (!is_one_of(slot, {"openhours", "takesbookings", "introduction", "signature"}))
        searched_.push_back(slot);
    }
    // Times take longest to compare, so they come last, when few rows are left.
    std::stable_partition(searched_.begin(), searched_.end(), [](const std::string& slot) {
      return !is_one_of(slot, {"leave", "arrive"});
    });
    table_ = Table(rows);
  }

  const Venues& query(const Slots& constraints) {
    Slots used;
    for (const std::string& slot : searched_) {
      const std::string* value = lookup(constraints, slot);
      if (value != nullptr && !accepts_anything(*value))
        used.emplace_back(slot, standard_value(slot, *value));
    }
    const std::scoped_lock lock(mutex_);
    const auto [known, is_new] = results_.try_emplace(used);
    if (is_new) {
      Table::Rows rows = table_.all();
      for (const auto& [slot, value] : used) keep(rows, slot, value);
      known->second = table_.venues(rows, key_);
    }
    return known->second;
  }

 private:
  void keep(Table::Rows& rows, const std::string& slot, const std::string& value) const {
    const bool is_fuzzy = is_one_of(slot, {"name", "food", "departure", "destination"});
    const bool leaves = slot == "leave";
    const bool arrives = slot == "arrive";
    const int limit = minutes_of(value);
    table_.keep(rows, slot, [&](const std::string& field) {
      if (field == "?" || field == value) return true;
      if (leaves) return minutes_of(field) >= limit;
      if (arrives) return minutes_of(field) <= limit;
      return is_fuzzy && nearly_within(field, value);
    });
  }

  std::string key_;
  Words searched_;
  Table table_;
  std::mutex mutex_;
  std::map<Slots, Venues> results_;
};

State standard_state(const State& state) {
  State result;
  for (const auto& [domain, slots] : state) {
    Slots& standard = entry(result, domain);
    for (const auto& [name, value] : slots) {
      const std::string slot = standard_slot(name);
      entry(standard, slot) = standard_value(slot, value);
    }
  }
  return result;
}

/// The evaluator's gold states hold only the slots that constrain.
State without_blanks(State state) {
  for (auto& [domain, slots] : state) {
    std::erase_if(slots,
                  [](const auto& slot) { return slot.second == "none" || accepts_anything(slot.second); });
  }
  std::erase_if(state, [](const auto& part) { return part.second.empty(); });
  return state;
}

Words changed_domains(const State& state, const State& before) {
  Words changed;
  for (const auto& [domain, slots] : state) {
    const Slots* old = lookup(before, domain);
    const auto is_new = [old](const auto& slot) {
      return old == nullptr || std::find(old->begin(), old->end(), slot) == old->end();
    };
    if (std::any_of(slots.begin(), slots.end(), is_new)) changed.push_back(domain);
  }
  return changed;
}

/// Takes each turn to be about the domain whose state changed last.
std::vector<Words> estimated_domains(const std::vector<State>& states) {
  const State none;
  std::vector<Words> estimates;
  std::string current;
  Words changed_before;
  for (size_t turn = 0; turn < states.size(); ++turn) {
    const State& state = states[turn];
    Words changed = changed_domains(state, turn == 0 ? none : states[turn - 1]);
    if (changed.empty() && changed_before.size() > 1) {
      const auto other = std::find_if(
          changed_before.begin(), changed_before.end(),
          [&](const std::string& domain) { return domain != current && lookup(state, domain) != nullptr; });
      if (other != changed_before.end()) current = *other;
    } else if (!changed.empty() && !has_word(changed, current)) {
      current = *std::max_element(changed.begin(), changed.end(), [&state](const auto& a, const auto& b) {
        return lookup(state, a)->size() < lookup(state, b)->size();
      });
    }
    changed_before = std::move(changed);
    estimates.push_back(current.empty() ? Words() : Words{current});
  }
  return estimates;
}

/// One of the evaluator's files, which must cover every turn that is scored.
template <class T>
class SideFile {
 public:
  SideFile(const Path& path, ByTurn<T> (*read)(const Path&)) : path_(path) {
    if (path.empty()) return;
    for (auto& [id, turns] : read(path)) dialogues_[id] = std::move(turns);
  }

  [[nodiscard]] bool is_given() const { return !path_.empty(); }
  [[nodiscard]] const T& at(const std::string& id, size_t turn) const {
    const auto found = dialogues_.find(id);
    if (found == dialogues_.end() || turn >= found->second.size()) {
      fail("{} has nothing for turn {} of the dialogue {}", path_.string(), turn + 1, id);
    }
    return found->second[turn];
  }

 private:
  Path path_;
  std::unordered_map<std::string, std::vector<T>> dialogues_;
};

class StandardScorer {
 public:
  StandardScorer(const PreparedCorpus& corpus, const StandardOptions& options, bool gold_state, bool estimate)
      : booked_(options.booked_domains, read_booked_domains),
        states_(options.states, read_states),
        references_(options.references, read_references),
        gold_state_(gold_state),
        estimate_(estimate) {
    for (const auto& [domain, rows] : corpus.databases) {
      if (has_venues(domain)) tables_.try_emplace(domain, domain, rows);
    }
  }

  /// Threads may call it at once. It adds the placeholders that have no class to `unknown`.
  DialogueVerdict judge(const PreparedDialogue& dialogue, const std::vector<PredictedTurn>& turns,
                        std::set<std::string>& unknown) {
    DialogueVerdict verdict{dialogue.id, {}, {}};
    Words responses;
    std::vector<State> states;
    std::vector<Words> domains;
    for (size_t i = 0; i < turns.size(); ++i) {
      responses.push_back(standard_response(turns[i].response, unknown));
      verdict.bleu.add(spaced_13a(responses.back()), spaced_13a(reference(dialogue, i)));
      states.push_back(gold_state_ ? gold_state(dialogue, i) : standard_state(*turns[i].state));
      if (!estimate_) domains.push_back(*turns[i].active_domains);
    }
    if (estimate_) domains = estimated_domains(states);

    for (const auto& [domain, raw_goal] : dialogue.goal) {
      std::vector<TurnEvidence> evidence;
      for (size_t i = 0; i < turns.size(); ++i) {
        if (!has_word(domains[i], domain)) continue;
        evidence.push_back(
            {responses[i], lookup(states[i], domain), has_word(booked_.at(dialogue.id, i), domain)});
      }
      DomainGoal goal = raw_goal;
      for (auto& constraint : goal.constraints) constraint.first = standard_slot(constraint.first);
      verdict.domains.push_back(judge_domain(domain, goal, evidence, rules(domain)));
    }
    return verdict;
  }

 private:
  JudgeRules rules(const std::string& domain) {
    static const Slots markers{{"phone", "PHONE"},
                               {"address", "ADDRESS"},
                               {"postcode", "POST"},
                               {"id", "TRAINID"},
                               {"reference", "REFERENCE"}};
    return {markers,
            {domain == "train" ? "TRAINID" : "NAME"},
            [this, &domain](const Slots& constraints) { return tables_.at(domain).query(constraints); },
            true};
  }

  [[nodiscard]] std::string reference(const PreparedDialogue& dialogue, size_t turn) const {
    if (references_.is_given()) return single_spaced(references_.at(dialogue.id, turn));
    std::set<std::string> ignored;
    return standard_response(dialogue.turns[turn].response, ignored);
  }

  [[nodiscard]] State gold_state(const PreparedDialogue& dialogue, size_t turn) const {
    if (states_.is_given()) return states_.at(dialogue.id, turn);
    return standard_state(without_blanks(dialogue.turns[turn].state));
  }

  SideFile<Words> booked_;
  SideFile<State> states_;
  SideFile<std::string> references_;
  bool gold_state_;
  bool estimate_;
  std::map<std::string, StandardTable> tables_;
};

}  // namespace

Scores standard_scores(const PreparedCorpus& corpus, const Predictions& predictions,
                       const StandardOptions& options) {
  Scores scores;
  scores.scorer = "standard";
  const auto dialogues = matching_dialogues(corpus, predictions, scores);
  const int stateless = count_turns(predictions, [](const PredictedTurn& turn) { return !turn.state; });
  const int without_domains =
      count_turns(predictions, [](const PredictedTurn& turn) { return !turn.active_domains; });
  const bool asked = options.gold_state || !options.states.empty();
  const bool gold_state = asked || stateless > 0;
  if (gold_state && !asked) {
    scores.warnings.push_back(fmt::format("{} of {} turns have no state, so gold states are used throughout",
                                          stateless, scores.turns));
  }
  if (without_domains > 0 && without_domains < scores.turns) {
    scores.warnings.push_back(fmt::format("{} of {} turns have no active_domains, so all are estimated",
                                          without_domains, scores.turns));
  }
  const std::string gold_states = options.states.empty()
                                      ? "gold, from the corpus (published scores use MultiWOZ 2.2's)"
                                      : "gold, from " + options.states.string();
  scores.inputs = {
      {"states", gold_state ? gold_states : "predicted"},
      {"domains", without_domains > 0 ? "estimated from the states" : "predicted"},
      {"bookings", "gold"},
      {"references", options.references.empty()
                         ? "the corpus, delexicalised as by DAMD (published BLEU uses MultiWOZ 2.2's)"
                         : options.references.string()}};

  StandardScorer scorer(corpus, options, gold_state, without_domains > 0);
  scores.verdicts.resize(dialogues.size());
  std::vector<std::set<std::string>> dropped(dialogues.size());
  parallel_for(dialogues.size(), [&](size_t i) {
    scores.verdicts[i] = scorer.judge(*dialogues[i], predictions[i].second, dropped[i]);
  });
  std::set<std::string> unknown;
  for (std::set<std::string>& names : dropped) unknown.merge(names);
  if (!unknown.empty()) {
    scores.warnings.push_back("unknown placeholders are dropped: " +
                              join(Words(unknown.begin(), unknown.end())));
  }
  summarize(scores, &BleuCounts::sacrebleu);
  return scores;
}

}  // namespace throng::multiwoz
