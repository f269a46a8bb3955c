#include "multiwoz/rebuild.hpp"

#include "multiwoz/mentions.hpp"

namespace throng::multiwoz {
namespace {

/// Whether an act of this domain can give a value for this slot.
bool has_slot(std::string_view domain, std::string_view slot) {
  if (domain == "booking") return is_one_of(slot, {"day", "name", "people", "reference", "stay", "time"});
  if (domain == "taxi")
    return is_one_of(slot, {"arrive", "car", "departure", "destination", "leave", "phone"});
  if (domain == "train") {
    return is_one_of(slot, {"arrive", "choice", "day", "departure", "destination", "id", "leave", "people",
                            "price", "reference", "time"});
  }
  if (is_one_of(slot, {"address", "name", "phone", "postcode"})) return domain != "general";
  if (is_one_of(slot, {"area", "choice", "price"})) return has_venues(domain);
  if (domain == "hotel") return is_one_of(slot, {"stars", "type", "internet", "parking"});
  return (domain == "attraction" && slot == "type") || (domain == "restaurant" && slot == "food") ||
         (domain == "hospital" && slot == "department");
}

/// The slot that a mention has in an act of this domain.
std::string slot_in(std::string_view domain, const Span& span, const Mentions& mentions) {
  const bool travels = is_one_of(domain, {"train", "taxi"});
  if (span.slot == "duration" && domain == "train") return "time";
  if (span.slot == "clock") return !travels ? "time" : (mentions.follows_arrival(span) ? "arrive" : "leave");
  if (span.slot == (domain == "taxi" ? "name" : "station")) {
    return mentions.follows_arrival(span) ? "destination" : "departure";
  }
  return span.slot;
}

/// How well an act suits a value in this sentence; 0 where it does not.
int fitness(const Act& act, const std::string& slot, std::string_view sentence) {
  static const Regex denial(R"(\b(?:no|not|n't|none|sorry|unfortunately|unable|unsuccessful)\b)");
  static const Regex statement("^(?:there|i have|we have|i found) ");
  const bool asks = sentence.ends_with('?') && !statement.contains_match(sentence);
  const bool names = is_one_of(slot, {"name", "id"});
  if (!has_slot(act.domain, slot) || act.intent == "request") return 0;
  if (is_one_of(act.intent, {"nooffer", "nobook"}))
    return slot != "choice" && denial.contains_match(sentence) ? 6 : 0;
  if (is_one_of(act.intent, {"book", "offerbooked"})) return 4;
  if (act.intent == "select") return asks ? 5 : 1;
  if (act.intent == "recommend") return names || asks ? 4 : 2;
  if (act.intent == "offerbook" || act.domain == "booking") return asks ? 3 : 1;
  return !asks ? 3 : (is_one_of(slot, {"area", "type", "price", "food", "day", "people"}) ? 0 : 2);
}

/// The slots that take no placeholder: those that are asked for, and a hotel's facilities.
void add_slots_by_cue(Act& act, std::string_view reply) {
  static const Regex question(R"([^.?!]+\?|[^.?!]*(?:tell me|need to know|let me know)[^.?!]*)");
  static const Ordered<Regex> cues{
      {"area", Regex(R"(\b(?:area|part of|side of|location))")},
      {"price", Regex("price|budget")},
      {"food", Regex("food|cuisine")},
      {"type", Regex("(?:type|kind|sort)s? of (?:attraction|place|thing)|guest ?house")},
      {"stars", Regex(R"(\bstars?\b)")},
      {"day", Regex(R"(\b(?:day|date)\b)")},
      {"people", Regex("people|party|guests|many (?:tickets|seats)")},
      {"stay", Regex("nights|many days|how long")},
      {"time", Regex(R"(\btime\b)")},
      {"departure", Regex(R"(\bfrom\b|departure (?:loc|site|stat|point)|where.{0,25}(?:depart|leav|pick))")},
      {"destination", Regex("destination|where.{0,25}(?:go|head|travel|arriv)")},
      {"leave", Regex("(?:time|when).{0,35}(?:leav|depart|travel|pick)|departure time")},
      {"arrive", Regex("(?:time|when).{0,45}arriv|arrival time|arrive by")},
      {"internet", Regex("internet|wi ?-? ?fi")},
      {"parking", Regex("parking")}};
  const bool asks = act.intent == "request";
  if (!asks && (act.domain != "hotel" || act.intent != "inform")) return;
  std::string text;
  for (const std::string_view part : asks ? question.find_all(reply) : std::vector{reply}) text += part;
  for (const auto& [slot, cue] : cues) {
    const bool is_asked =
        has_slot(act.domain, slot) && (act.domain != "train" || !is_one_of(slot, {"time", "price"}));
    if ((asks ? is_asked : is_one_of(slot, {"internet", "parking"})) && cue.contains_match(text)) {
      act.slots.emplace_back(slot, asks ? "?" : "none");
    }
  }
}

void claim_act_values(Mentions& mentions, const std::vector<Act>& acts) {
  Slots values;
  for (const Act& act : acts) {
    for (const auto& [slot, value] : act.slots) {
      if (is_one_of(slot, {"none", "internet", "parking"}) || is_one_of(value, {"", "?", "none"})) continue;
      values.emplace_back(slot, value);
    }
  }
  // Longest first, so that a type does not take a word of a name.
  std::stable_sort(values.begin(), values.end(),
                   [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  for (const auto& [slot, value] : values) mentions.claim_value(slot, value);
}

/// Whether an annotated act has this slot, but not its value.
bool awaits_value(const std::vector<Act>& acts, const Span& span, const Mentions& mentions,
                  std::string& slot) {
  for (const Act& act : acts) {
    slot = slot_in(act.domain, span, mentions);
    if (std::find(act.slots.begin(), act.slots.end(), Slots::value_type(slot, "")) != act.slots.end())
      return true;
  }
  return false;
}

class Rebuilder {
 public:
  explicit Rebuilder(const Databases& databases) {
    // Stations first, as some addresses are stations too.
    for (const bool trains : {true, false}) {
      for (const auto& [domain, rows] : databases) {
        if ((domain == "train") != trains) continue;
        for (const Slots& row : rows) {
          for (const auto& [slot, value] : row) venues_.add_field(domain, lowered(slot), lowered(value));
        }
      }
    }
  }

  void rebuild(const Dialogue& dialogue, Turn& turn) {
    ++counts.turns;
    std::vector<Act> acts = turn.acts ? *turn.acts : possible_acts(dialogue.goal);
    std::vector<Act*> open;
    for (Act& act : acts) {
      if (act.slots.empty()) open.push_back(&act);
    }
    if (!turn.acts) ++counts.turns_without_acts;
    if (turn.spans && (open.empty() || !turn.acts)) return;
    std::vector<Span> spans = find_spans(dialogue, turn, acts, open);
    if (turn.acts) {
      for (Act* act : open) {
        add_slots_by_cue(*act, turn.reply);
        ++counts.acts_without_slots;
        counts.act_slots += static_cast<int>(act->slots.size());
        if (act->slots.empty()) act->slots.emplace_back("none", "none");
      }
      turn.acts = std::move(acts);
    }
    if (turn.spans) return;
    ++counts.turns_without_spans;
    counts.spans += static_cast<int>(spans.size());
    for (const Span& span : spans) counts.references += span.slot == "reference" ? 1 : 0;
    turn.spans = std::move(spans);
  }

  RebuildCounts counts;

 private:
  static std::vector<Act> possible_acts(const Goal& goal) {
    std::vector<Act> acts{{"booking", "inform", {}}};
    for (const auto& part : goal) acts.push_back({part.first, "inform", {}});
    return acts;
  }

  /// Also gives each of the `open` acts the slots of the values that suit it best.
  std::vector<Span> find_spans(const Dialogue& dialogue, const Turn& turn, const std::vector<Act>& acts,
                               const std::vector<Act*>& open) const {
    Mentions mentions(turn.reply);
    claim_act_values(mentions, acts);
    const size_t from_acts = mentions.spans().size();
    for (const State* bookings : {&turn.bookings, &dialogue.turns.back().bookings}) {
      for (const auto& [domain, booking] : *bookings) {
        if (const std::string* reference = lookup(booking, "reference")) mentions.claim_reference(*reference);
      }
    }
    const size_t certain = mentions.spans().size();
    const auto lacks_value = [](const Act& act) {
      return std::any_of(act.slots.begin(), act.slots.end(),
                         [](const auto& slot) { return slot.second.empty(); });
    };
    if (open.empty() && std::none_of(acts.begin(), acts.end(), lacks_value)) return mentions.spans();

    mentions.claim_known(venues_);
    mentions.claim_by_form();
    mentions.claim_known(own_values(turn));
    std::vector<Span> spans;
    for (size_t i = 0; i < mentions.spans().size(); ++i) {
      Span span = mentions.spans()[i];
      std::string awaited;
      if (i >= from_acts && !give_to_best(open, span, mentions) && i >= certain) {
        if (!awaits_value(acts, span, mentions, awaited)) continue;
        span.slot = awaited;
      }
      spans.push_back(span);
    }
    for (Act* act : open) {
      std::stable_sort(act->slots.begin(), act->slots.end(), [&turn](const auto& a, const auto& b) {
        return turn.reply.find(a.second) < turn.reply.find(b.second);
      });
    }
    return spans;
  }

  static Lexicon own_values(const Turn& turn) {
    Lexicon lexicon;
    for (const State* source : {&turn.bookings, &turn.state}) {
      for (const auto& [domain, slots] : *source) {
        for (const auto& [slot, value] : slots) lexicon.add_field(domain, slot, value);
      }
    }
    return lexicon;
  }

  /// Settles the span's slot, unless no act suits it.
  static bool give_to_best(const std::vector<Act*>& open, Span& span, const Mentions& mentions) {
    const std::string_view sentence = mentions.sentence_of(span);
    Act* best = nullptr;
    int best_fitness = 0;
    for (Act* act : open) {
      const int fit = fitness(*act, slot_in(act->domain, span, mentions), sentence);
      if (fit > best_fitness) best = act;
      best_fitness = std::max(best_fitness, fit);
    }
    if (best == nullptr) return false;
    span.slot = slot_in(best->domain, span, mentions);
    best->slots.emplace_back(span.slot, mentions.text_of(span));
    return true;
  }

  Lexicon venues_;
};

void compare_spans(std::vector<Span> annotated, const std::vector<Span>& rebuilt, RebuildQuality& quality) {
  const auto count = [&quality](const Span& span, int Agreement::*field) {
    ++(quality.spans.*field);
    if (span.slot == "reference") ++(quality.references.*field);
  };
  for (const Span& span : annotated) count(span, &Agreement::annotated);
  for (const Span& span : rebuilt) {
    count(span, &Agreement::rebuilt);
    const auto same = std::find_if(annotated.begin(), annotated.end(), [&span](const Span& other) {
      return other.slot == span.slot && other.first <= span.last &&
             span.first <= std::max(other.first, other.last);
    });
    if (same == annotated.end()) continue;
    count(span, &Agreement::agreed);
    annotated.erase(same);
  }
}

Words slot_names(const Act& act) {
  Words names;
  for (const auto& [slot, value] : act.slots) {
    if (slot != "none" && !has_word(names, slot)) names.push_back(slot);
  }
  return names;
}

void compare_slots(const Act& annotated, const Act& rebuilt, Agreement& agreement) {
  const Words right = slot_names(annotated);
  agreement.annotated += static_cast<int>(right.size());
  for (const std::string& slot : slot_names(rebuilt)) {
    ++agreement.rebuilt;
    agreement.agreed += has_word(right, slot) ? 1 : 0;
  }
}

}  // namespace

RebuildCounts rebuild_annotation(Corpus& corpus) {
  Rebuilder rebuilder(corpus.databases);
  for (Dialogue& dialogue : corpus.dialogues) {
    for (Turn& turn : dialogue.turns) rebuilder.rebuild(dialogue, turn);
  }
  return rebuilder.counts;
}

RebuildQuality measure_rebuilding(const Corpus& corpus, Hidden hidden) {
  Rebuilder rebuilder(corpus.databases);
  RebuildQuality quality;
  for (const Dialogue& dialogue : corpus.dialogues) {
    for (const Turn& annotated : dialogue.turns) {
      if (!annotated.spans || !annotated.acts) continue;
      Turn turn = annotated;
      turn.spans.reset();
      for (Act& act : *turn.acts) {
        if (hidden == Hidden::kSpansAndSlots) act.slots.clear();
      }
      rebuilder.rebuild(dialogue, turn);
      compare_spans(*annotated.spans, *turn.spans, quality);
      for (size_t i = 0; hidden == Hidden::kSpansAndSlots && i < turn.acts->size(); ++i) {
        compare_slots((*annotated.acts)[i], (*turn.acts)[i], quality.act_slots);
      }
    }
  }
  return quality;
}

}  // namespace throng::multiwoz
