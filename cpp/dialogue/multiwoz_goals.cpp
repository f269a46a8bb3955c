// Turns MultiWOZ goals into a goal pool, as Shi et al. (2019) did.
#include <nlohmann/json.hpp>

#include "data/archive.hpp"
#include "data/csv.hpp"
#include "data/object_cache.hpp"
#include "data/problems.hpp"
#include "dialogue/goals.hpp"
#include "multiwoz/json_reader.hpp"

namespace throng {
namespace {

/// The values that `part` gives to slots of the task, less "dontcare".
Json stated_values(const Schema& schema, const Json& goal, const char* part) {
  Json values = Json::object();
  const Json written = goal.value(part, Json::object());
  for (const auto& [name, value] : written.items()) {
    if (schema.find(name) != nullptr && value != "dontcare") values[name] = value;
  }
  return values;
}

Json differences(const Json& values, const Json& from) {
  Json changed = Json::object();
  for (const auto& [name, value] : values.items()) {
    if (from.value(name, Json()) != value) changed[name] = value;
  }
  return changed;
}

Json convert(const Schema& schema, const Json& goal, int booking_copies) {
  const Json info = stated_values(schema, goal, "info");
  const Json failing = stated_values(schema, goal, "fail_info");
  Json entry = {{"constraints", info}};
  if (!failing.empty() && !info.contains("name"))
    entry = {{"constraints", failing}, {"second_choice", differences(info, failing)}};
  if (goal.contains("book")) {
    // MultiWOZ's user tries `fail_book` first. The published simulator has the order reversed.
    entry["booking"] = stated_values(schema, goal, "book");
    entry["second_booking"] = differences(stated_values(schema, goal, "fail_book"), entry["booking"]);
    entry["copies"] = static_cast<unsigned>(booking_copies);
    return entry;
  }
  const Json asked = goal.value("reqt", Json::array());
  Words all;
  Words requests;
  for (const Slot& slot : schema.slots()) {
    if (slot.role != Role::kRequest) continue;
    all.push_back(slot.name);
    if (std::find(asked.begin(), asked.end(), slot.name) != asked.end()) requests.push_back(slot.name);
  }
  entry["requests"] = requests.empty() ? all : requests;
  return entry;
}

/// Every dialogue's goal in one domain.
nlohmann::json domain_goals(const Path& archive, const std::string& member, const std::string& domain) {
  const std::string origin = member + " in " + archive.string();
  const multiwoz::JsonDocument corpus(read_archive_member(archive, member), origin);
  nlohmann::json goals = nlohmann::json::object();
  multiwoz::for_each_dialogue(corpus, origin, [&](std::string_view id, multiwoz::Element dialogue) {
    simdjson::dom::object goal;
    if (dialogue["goal"][domain].get(goal) == simdjson::SUCCESS && goal.size() > 0)
      goals[std::string(id)] = nlohmann::json::parse(simdjson::minify(goal));
  });
  return goals;
}

}  // namespace

Json multiwoz_goals(const Schema& schema, const Settings& settings, const TaskPaths& paths) {
  Problems problems;
  const CsvTable turns = CsvTable::read(paths.resolve(settings.text("dialogues")), {"id"}, problems);
  Vocabulary ids;
  const size_t id_column = turns.column("id");
  for (const Words& turn : turns.rows) ids.add(turn[id_column]);
  const int booking_copies = settings.small_integer("booking_copies", 1, {1, 1000});
  const std::string domain = settings.text("domain");
  const Path archive = paths.resolve(settings.text("archive"));
  const std::string member = settings.text("member");
  const nlohmann::json goals = cached_object("multiwoz-goals", sha256(read_bytes(archive)) + member + domain,
                                             [&] { return domain_goals(archive, member, domain); });
  Json entries = Json::array();
  for (const std::string& id : ids.texts()) {
    const auto goal = goals.find(id);
    require(goal != goals.end(), "{} names the dialogue {}, which has no {} goal in MultiWOZ", turns.origin,
            id, domain);
    entries.push_back(convert(schema, Json(*goal), booking_copies));
  }
  return entries;
}

}  // namespace throng
