#include "multiwoz/prepare.hpp"

#include "core/error.hpp"
#include "data/corpora.hpp"
#include "multiwoz/delexicalizer.hpp"

namespace throng::multiwoz {
namespace {

/// `changed` holds the domains whose belief changed in this turn.
Words turn_domains(Words changed, const std::vector<Act>& acts, const Words& previous) {
  Words of_acts;
  for (const Act& act : acts) {
    if (!has_word(of_acts, act.domain)) of_acts.push_back(act.domain);
  }
  if (of_acts.size() != 1) std::erase(of_acts, "general");
  Words domains = std::move(changed);
  for (const std::string& domain : of_acts) {
    if (domain != "booking" && !has_word(domains, domain)) domains.push_back(domain);
  }
  if (domains.empty()) domains = previous;
  if (domains.size() == 2) std::erase(domains, "general");
  if (domains.size() == 2 && previous == Words{domains[1]}) std::swap(domains[0], domains[1]);
  return domains;
}

bool has_act(const std::vector<Act>& acts, std::string_view domain, std::string_view intent) {
  return std::any_of(acts.begin(), acts.end(),
                     [&](const Act& act) { return act.domain == domain && act.intent == intent; });
}

/// Slots by intent, by domain.
Ordered<Ordered<Words>> grouped_acts(const std::vector<Act>& acts, const Words& domains) {
  static const Slots booking_intents{{"inform", "offerbook"}, {"book", "offerbooked"}};
  Ordered<Ordered<Words>> groups;
  for (const std::string& domain : domains) entry(groups, domain);
  for (const bool closing : {false, true}) {
    for (const Act& act : acts) {
      const bool is_booking = act.domain == "booking";
      const std::string intent = is_booking ? renamed(booking_intents, act.intent) : act.intent;
      if (intent == "greet" || is_one_of(intent, {"request", "reqmore", "bye", "offerbook"}) != closing)
        continue;
      Words& slots = entry(entry(groups, is_booking ? domains.front() : act.domain), intent);
      slots.clear();
      for (const auto& [slot, value] : act.slots) {
        if (slot != "none" && !has_word(slots, slot)) slots.push_back(slot);
      }
    }
  }
  return groups;
}

std::string act_span(const std::vector<Act>& acts, const Words& domains) {
  std::string span = has_act(acts, "general", "greet") ? "[general] [greet]" : "";
  for (auto& [domain, group] : grouped_acts(acts, domains)) {
    if (group.empty()) continue;
    const Words* informed = lookup(group, "inform");
    if (informed != nullptr && lookup(group, "offerbooked") != nullptr) {
      Words& booked = entry(group, "offerbooked");
      booked.insert(booked.end(), informed->begin(), informed->end());
      std::erase_if(group, [](const auto& act) { return act.first == "inform"; });
    }
    span += " [" + domain + "]";
    for (const auto& [intent, slots] : group) span += " [" + intent + "] " + join(slots);
  }
  return single_spaced(span);
}

std::string pointer_of(int match_class, const std::vector<Act>& acts) {
  std::string pointer = "0,0,0,0,0,0";
  if (match_class >= 0) pointer[2 * static_cast<size_t>(match_class)] = '1';
  if (has_act(acts, "booking", "book") || has_act(acts, "train", "offerbooked")) {
    pointer[10] = '1';
  } else if (has_act(acts, "booking", "nobook")) {
    pointer[8] = '1';
  }
  return pointer;
}

class Preparer {
 public:
  Preparer(Cleaner& cleaner, const Databases& cleaned, TrainTimes times)
      : cleaner_(cleaner), delexicalizer_(cleaner, cleaned), database_(cleaned, times) {}

  PreparedDialogue prepare(Dialogue dialogue) {
    PreparedDialogue result{dialogue.id, dialogue.split, dialogue.goal, dialogue.goal, {}};
    State belief;
    for (auto& [domain, goal] : result.cleaned_goal) {
      goal.constraints = cleaner_.slots(domain, goal.constraints);
      for (std::string& slot : goal.requests) slot = short_slot(slot);
      entry(belief, domain);
    }
    Words domains{"general"};
    for (Turn& turn : dialogue.turns) {
      const std::vector<Act> acts = std::move(turn.acts).value_or(std::vector<Act>());
      domains = turn_domains(update(belief, turn.state), acts, domains);
      PreparedTurn& prepared = result.turns.emplace_back();
      prepared.user = single_spaced(cleaner_.text(turn.user));
      prepared.response = delexicalizer_.response(turn.reply, turn.spans.value_or(std::vector<Span>()));
      prepared.belief = belief_span(belief);
      prepared.acts = act_span(acts, domains);
      prepared.domains = domains;
      prepared.state = std::move(turn.state);
      describe_matches(prepared, belief, acts);
    }
    return result;
  }

 private:
  /// Slots are never erased. Returns the domains that changed.
  Words update(State& belief, const State& state) {
    Words changed;
    for (auto& [domain, slots] : belief) {
      const Slots* raw = lookup(state, domain);
      if (raw == nullptr) continue;
      for (const auto& [slot, value] : cleaner_.slots(domain, *raw)) {
        const bool differs = std::exchange(entry(slots, slot), value) != value;
        if (differs && !has_word(changed, domain)) changed.push_back(domain);
      }
    }
    return changed;
  }

  /// The token comes from the span as a model's output would be read, and the pointer from the belief itself.
  void describe_matches(PreparedTurn& turn, const State& belief, const std::vector<Act>& acts) const {
    const std::string& domain = turn.queried_domain();
    const State parsed = parse_belief_span(turn.belief);
    const Slots* read = lookup(parsed, domain);
    const Slots* held = lookup(belief, domain);
    const bool agree = read != nullptr && held != nullptr && *read == *held;
    const int match_class = database_.match_class(domain, parsed);
    turn.matches = matches_token(match_class);
    turn.pointer = pointer_of(agree ? match_class : database_.match_class(domain, belief), acts);
  }

  Cleaner& cleaner_;
  Delexicalizer delexicalizer_;
  DamdDatabase database_;
};

}  // namespace

std::string matches_token(int match_class) {
  return match_class < 0 ? "[db_nores]" : fmt::format("[db_{}]", match_class);
}

std::string CorpusIdentity::hash() const {
  std::string hashes;
  for (const auto& file : files) hashes += file.second;
  return sha256(hashes);
}

const PreparedDialogue* PreparedCorpus::find(const std::string& id) const {
  const auto found =
      std::partition_point(dialogues.begin(), dialogues.end(),
                           [&id](const PreparedDialogue& dialogue) { return dialogue.id < id; });
  return found != dialogues.end() && found->id == id ? &*found : nullptr;
}

PrepareOptions PrepareOptions::fetched(const Path& data_folder, std::optional<Split> split) {
  return {CorpusSource::fetched(data_folder), fetched_file(data_folder, kMappingFile), split};
}

PreparedCorpus prepare_corpus(const PrepareOptions& options) {
  Cleaner cleaner(read_text(options.mapping));
  Corpus corpus = read_corpus(options.source, options.split);
  PreparedCorpus result;
  result.identity = {options.source.hashes(), options.source.is_official()};
  result.rebuilt = rebuild_annotation(corpus);
  result.cleaned_databases = cleaner.databases(corpus.databases);
  result.databases = std::move(corpus.databases);
  Preparer preparer(cleaner, result.cleaned_databases, options.times);
  for (Dialogue& dialogue : corpus.dialogues)
    result.dialogues.push_back(preparer.prepare(std::move(dialogue)));
  return result;
}

}  // namespace throng::multiwoz
