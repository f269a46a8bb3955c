// Joins the files of Shi et al. (2019) with MultiWOZ's goals and system acts.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "data/archive.hpp"
#include "data/csv.hpp"
#include "data/object_cache.hpp"
#include "dialogue/goals.hpp"
#include "multiwoz/json_reader.hpp"
#include "text/regex.hpp"
#include "users/own_corpus.hpp"

namespace throng {
namespace {

using Pairs = InformedValues::Pairs;

std::string plain(const std::string& text) { return join(split_at_spaces(lower_case(text))); }

/// [id][system turn]: MultiWOZ's `dialog_act`, an object of acts with lists of slots and values.
nlohmann::json system_acts(const Path& archive, const std::string& member, const Vocabulary& ids) {
  const multiwoz::JsonDocument document(read_archive_member(archive, member), archive.string());
  nlohmann::json dialogues = nlohmann::json::object();
  multiwoz::for_each_dialogue(
      document, archive.string(), [&](std::string_view id, multiwoz::Element dialogue) {
        if (ids.find(std::string(id)) == Vocabulary::kAbsent) return;
        nlohmann::json& turns = dialogues[std::string(id)];
        int position = 0;
        for (const auto turn :
             multiwoz::as_array(multiwoz::member(multiwoz::as_object(dialogue, id), "log"), "log")) {
          if (position++ % 2 == 0) continue;
          const auto acts = turn["dialog_act"];
          turns.push_back(
              nlohmann::json::parse(acts.is_object() ? simdjson::minify(acts.value_unsafe()) : "{}"));
        }
      });
  return dialogues;
}

/// The slots and values of an act, by the testbed's slot names. Counts of choices are left out.
Pairs annotated(const nlohmann::json& slots) {
  static const std::map<std::string, std::string> renamed = {
      {"addr", "address"}, {"post", "postcode"}, {"price", "pricerange"}, {"ref", "reference"}};
  Pairs pairs;
  for (const auto& [written, value] : slots.get<Pairs>()) {
    const std::string slot = lower_case(written);
    if (slot == "none" || slot == "choice") continue;
    pairs.emplace_back(renamed.contains(slot) ? renamed.at(slot) : slot, plain(value));
  }
  return pairs;
}

/// Those that a sentence tags as `[value_food|thai]`, each once.
Pairs tagged(const std::string& sentence) {
  static const Regex tag(R"((?<=_)[a-z]+\**\|[^\]]+)");
  Pairs pairs;
  for (const std::string_view text : tag.find_all(sentence)) {
    const Pairs::value_type pair(text.substr(0, text.find_first_of("*|")), text.substr(text.find('|') + 1));
    if (std::ranges::count(pairs, pair) == 0) pairs.push_back(pair);
  }
  return pairs;
}

/// The slots that a sentence's questions are about.
Pairs asked_about(const std::string& sentence, bool booking) {
  const auto question = [](const char* cues) { return Regex(fmt::format(R"(\b({})\b[^.?!]*\?)", cues)); };
  static const std::vector<std::pair<std::string, Regex>> search_cues = {
      {"food", question("food|cuisines?|type|kind")},
      {"area", question("area|part of|side of|location|where")},
      {"pricerange", question("price|budget")}};
  static const std::vector<std::pair<std::string, Regex>> booking_cues = {
      {"people", question("how many|people")},
      {"time", question("time|when")},
      {"day", question("day|date|when")}};
  Pairs pairs;
  for (const auto& [slot, cue] : booking ? booking_cues : search_cues) {
    if (cue.contains_match(sentence)) pairs.emplace_back(slot, "?");
  }
  return pairs;
}

/// A third of the system turns have acts with no list of slots. The tagged sentence then supplies them.
Pairs recovered(const std::string& intent, bool booking, const std::string& sentence) {
  if (intent == "Request") return asked_about(sentence, booking);
  const Pairs tags = tagged(sentence);
  Pairs pairs;
  for (const auto& pair : tags) {
    const std::string& slot = pair.first;
    if (booking != (slot == "time" || slot == "day" || slot == "reference")) continue;
    const bool among_options = std::ranges::count(tags, slot, &Pairs::value_type::first) > 1;
    if (intent == "Select" ? among_options : intent != "Recommend" || slot == "name") pairs.push_back(pair);
  }
  return pairs;
}

Span span_of(const nlohmann::json& acts, const std::string& sentence, InformedValues& informed) {
  Span span;
  bool no_offer = false;
  for (const auto& [act, slots] : acts.items()) {
    const bool booking = act.starts_with("Booking-");
    if (!booking && !act.starts_with("Restaurant-")) continue;
    const std::string intent = act.substr(act.find('-') + 1);
    const Pairs pairs = slots.empty() ? recovered(intent, booking, sentence) : annotated(slots);
    if (intent == "NoOffer") {
      no_offer = true;
    } else if (intent == "Request") {
      for (const auto& pair : pairs) span.requested.push_back(pair.first);
    } else if (intent == "Inform" && !booking) {
      informed.update(pairs);
    } else {
      Words& field = booking ? span.booking : intent == "Select" ? span.offered : span.recommended;
      for (const auto& pair : pairs) {
        if (std::ranges::count(field, pair.second) == 0) field.push_back(pair.second);
      }
    }
  }
  span.informed = informed.values(no_offer);
  return span;
}

/// A dozen placeholders in the corpus are misspelt.
std::string respelt(std::string text) {
  static const std::vector<std::pair<Regex, const char*>> slips = {
      {Regex(R"(\bvalue_(princerange|price)\b)"), "value_pricerange"},
      {Regex(R"(\bvalue_timem\b)"), "value_time"},
      {Regex(R"(\b(hotel_name|restaurant_address)\b)"), "restaurant_name"}};
  for (const auto& [slip, placeholder] : slips) text = slip.replace_all(text, placeholder);
  return text;
}

/// From a label such as "inform_type-value_area-value_food". Labels miss some of the slots requested, so
/// those are read off the sentence.
std::vector<UserTurn> acts_of(const Schema& schema, const std::string& label, const std::string& sentence) {
  static const Regex part("[^-]+");
  const std::vector<std::string_view> parts = part.find_all(label);
  const auto* const name = std::ranges::find_first_of(
      kUserActNames, parts, [](std::string_view act, auto text) { return act == text; });
  if (name == kUserActNames.end()) return {};
  UserTurn turn{static_cast<UserAct>(name - kUserActNames.begin())};
  for (const Slot* slot : schema.slots_of(turn.act, static_cast<SlotSet>(~0U))) {
    const auto in_sentence = [&](const std::string& cue) { return sentence.find(cue) != std::string::npos; };
    if (slot->takes_value() ? std::ranges::count(parts, slot->placeholder) > 0
                            : in_sentence(slot->name) || std::ranges::any_of(slot->cues, in_sentence))
      turn.slots |= bit(slot->index);
  }
  return {turn};
}

/// From an entry of a goals file.
GoalOutline outline_of(const Schema& schema, const Json& goal) {
  GoalOutline outline;
  for (const Slot& slot : schema.slots()) {
    const auto has = [&](const char* part) { return goal.contains(part) && goal[part].contains(slot.name); };
    if (has("constraints") || has("booking")) outline.first |= bit(slot.index);
    if (has("second_choice") || has("second_booking")) outline.second |= bit(slot.index);
    if (std::ranges::count(goal.value("requests", Words{}), slot.name) > 0)
      outline.requests |= bit(slot.index);
  }
  return outline;
}

}  // namespace

UserCorpus labelled_corpus(const Task& task) {
  if (!task.dialogues.empty()) return own_corpus(task);
  const Settings goal_settings = Settings::load(task.paths.task / "task.toml").section("goals");
  if (!goal_settings.has("multiwoz"))
    goal_settings.reject("multiwoz",
                         "is needed by users that learn from the labelled restaurant dialogues; to use your "
                         "own, set `dialogues`");
  const Settings source = goal_settings.section("multiwoz");
  const CsvTable tagged_turns = CsvTable::read(task.paths.resolve(source.text("dialogues")));
  const CsvTable typed_turns =
      CsvTable::read(task.paths.resolve("data:restaurant/restaurant_non_delex_no_newline.csv"));
  const CsvTable user_turns = CsvTable::read(task.paths.resolve("data:restaurant/nlg/for_generator.csv"));
  const size_t rows = tagged_turns.rows.size();
  require(typed_turns.rows.size() == rows && 2 * user_turns.rows.size() == rows,
          "{}, {} and {} do not hold the same turns", tagged_turns.origin, typed_turns.origin,
          user_turns.origin);
  const auto cell = [](const CsvTable& table, size_t row, const char* column) -> const std::string& {
    return table.rows[row][table.column(column)];
  };

  Vocabulary ids;
  for (size_t row = 0; row < rows; ++row) ids.add(cell(tagged_turns, row, "id"));
  const Path archive = task.paths.resolve(source.text("archive"));
  const std::string member = source.text("member");
  const nlohmann::json acts =
      cached_object("multiwoz-system-acts", sha256(read_bytes(archive)) + member + join(ids.texts()),
                    [&] { return system_acts(archive, member, ids); });
  const Json goals = multiwoz_goals(task.schema, source, task.paths);

  UserCorpus corpus(ids.size());
  std::vector<InformedValues> informed(ids.size());
  for (size_t row = 0; row < rows; row += 2) {
    const std::string& id = cell(tagged_turns, row, "id");
    require(cell(user_turns, row / 2, "id") == id && cell(typed_turns, row, "id") == id,
            "{}, row {}: the other files have another dialogue than {} there", tagged_turns.origin, row + 2,
            id);
    const int number = ids.find(id);
    CorpusDialogue& dialogue = corpus[number];
    const std::string sentence = respelt(plain(cell(user_turns, row / 2, "utt")));
    CorpusTurn turn{.system = kGreeting,
                    .span = {},
                    .acts = acts_of(task.schema, respelt(cell(user_turns, row / 2, "act_param")), sentence),
                    .sentence = sentence,
                    .said = plain(cell(typed_turns, row, "utt"))};
    if (dialogue.turns.empty()) {
      dialogue.goal = outline_of(task.schema, goals[number]);
    } else {
      turn.system = plain(cell(typed_turns, row - 1, "utt"));
      try {
        turn.span = span_of(acts.at(id).at(dialogue.turns.size() - 1), cell(tagged_turns, row - 1, "utt"),
                            informed[number]);
      } catch (const nlohmann::json::exception&) {
        fail("{} lacks the system acts of {}, turn {}", archive.string(), id, dialogue.turns.size());
      }
    }
    dialogue.turns.push_back(std::move(turn));
  }
  return corpus;
}

}  // namespace throng
