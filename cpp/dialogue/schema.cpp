#include "dialogue/schema.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "data/csv.hpp"
#include "data/json.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

constexpr size_t kMaxRows = 20000;

std::string identifier(const Settings& settings, const std::string& key,
                       const std::optional<std::string>& fallback) {
  static const Regex pattern(R"(^[a-z][a-z0-9_]*\z)");
  std::string value = settings.text(key, fallback);
  if (!pattern.contains_match(value))
    settings.reject(key, "must be a word of a-z, 0-9 and _, not \"" + value + "\"");
  return value;
}

Words values_from_file(const Settings& source, const TaskPaths& paths) {
  const Path file = paths.resolve(source.text("file"));
  const std::string pointer = source.text("pointer", "");
  const Json document = read_json(file);
  try {
    return document.at(Json::json_pointer(pointer)).get<Words>();
  } catch (const Json::exception&) {
    fail("{} has no list of texts at \"{}\"", file.string(), pointer);
  }
}

Slot read_slot(const Settings& settings, const TaskPaths& paths) {
  Slot slot;
  slot.name = identifier(settings, "name", {});
  slot.role = static_cast<Role>(settings.choice("role", {"search", "name", "request", "booking"}));
  if (slot.role == Role::kBooking)
    slot.kind = static_cast<Kind>(settings.choice("kind", {"list", "count", "time"}));
  if (slot.in_database()) slot.column = settings.text("column", slot.name);
  slot.spoken = settings.text("spoken", slot.name);
  slot.placeholder = identifier(settings, "placeholder", "value_" + slot.name);
  slot.mark = identifier(settings, "mark", slot.placeholder);
  slot.values = settings.texts("values", Words{});
  if (settings.has("values_from")) {
    for (const std::string& value : values_from_file(settings.section("values_from"), paths))
      slot.values.push_back(value);
  }
  if (settings.has("invented_from"))
    slot.invented = values_from_file(settings.section("invented_from"), paths);
  slot.never = settings.texts("never", Words{});
  slot.optional_words = settings.texts("optional_words", Words{});
  slot.not_after = settings.texts("not_after", Words{});
  if (slot.role == Role::kRequest) slot.cues = settings.texts("cues", Words{slot.spoken});
  if (slot.kind == Kind::kCount) slot.cues = settings.texts("cues");
  return slot;
}

Words cells_of(const Json& object, const Schema& schema, const std::string& where) {
  require(object.is_object(), "{} is not a JSON object", where);
  Words cells;
  for (const Slot& slot : schema.slots()) {
    const auto cell = object.find(slot.column);
    if (!slot.in_database()) {
      cells.emplace_back();
      continue;
    }
    require(cell != object.end() && (cell->is_string() || cell->is_number()),
            "{} has no text or number named \"{}\"", where, slot.column);
    cells.push_back(cell->is_string() ? cell->get<std::string>() : cell->dump());
  }
  return cells;
}

}  // namespace

Path TaskPaths::resolve(const std::string& written) const {
  constexpr std::string_view kPrefix = "data:";
  if (!written.starts_with(kPrefix)) return task / written;
  Path path = data / written.substr(kPrefix.size());
  require(std::filesystem::exists(path),
          "{} is missing: run `throng data fetch`, or name your data folder with --data", path.string());
  return path;
}

Schema::Schema(const Settings& task, const TaskPaths& paths) {
  std::set<std::string> placeholders;
  for (const Settings& settings : task.sections("slots")) {
    Slot slot = read_slot(settings, paths);
    if (find(slot.name) != nullptr) settings.reject("name", "is used twice: " + slot.name);
    if (!placeholders.insert(slot.placeholder).second)
      settings.reject("placeholder", "is used twice: " + slot.placeholder);
    slot.index = count(slot.role) + (slot.role == Role::kBooking ? kFirstBookingSlot : 0);
    slots_.push_back(std::move(slot));
  }
  const auto limit = [&](int found, int least, int most, const char* what) {
    if (found < least || found > most)
      task.reject("slots", fmt::format("must have {} to {} {}, not {}", least, most, what, found));
  };
  if (count(Role::kName) != 1) task.reject("slots", "must have exactly one with the role \"name\"");
  limit(count(Role::kSearch), 1, kMaxSearchSlots - 1, "search slots");
  limit(count(Role::kRequest), 1, kMaxRequestSlots, "request slots");
  limit(count(Role::kBooking), 0, kMaxBookingSlots, "booking slots");
  const auto times =
      std::count_if(slots_.begin(), slots_.end(), [](const Slot& slot) { return slot.kind == Kind::kTime; });
  limit(static_cast<int>(times), 0, 1, "of the kind \"time\"");
  for (Slot& slot : slots_) {
    if (slot.role == Role::kName) slot.index = count(Role::kSearch);
  }
}

const Slot* Schema::find(const std::string& name) const {
  const auto found =
      std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.name == name; });
  return found == slots_.end() ? nullptr : &*found;
}

int Schema::count(Role role) const {
  return static_cast<int>(
      std::count_if(slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.role == role; }));
}

std::vector<const Slot*> Schema::value_slots(SlotSet set) const {
  return slots_of(UserAct::kInformType, set);
}

std::vector<const Slot*> Schema::slots_of(UserAct act, SlotSet set) const {
  std::vector<const Slot*> found;
  for (const Slot& slot : slots_) {
    if (slot.takes_value() == (act != UserAct::kAskInfo) && has_bit(set, slot.index)) found.push_back(&slot);
  }
  return found;
}

std::vector<SlotSet> Schema::slot_sets(UserAct act) const {
  const bool books = is_one_of(act, UserAct::kMakeReservation, UserAct::kChangeReservation);
  int slots = books ? count(Role::kBooking) : 0;
  if (is_one_of(act, UserAct::kInformType, UserAct::kInformTypeChange)) slots = count(Role::kSearch) + 1;
  if (act == UserAct::kAskInfo) slots = count(Role::kRequest);
  std::vector<SlotSet> sets;
  for (uint32_t set = 0; set < bit(slots); ++set) sets.push_back(books ? set << kFirstBookingSlot : set);
  return sets;
}

Database Database::read(const Path& path, const Schema& schema) {
  Database database;
  if (path.extension() == ".json") {
    const Json objects = read_json(path);
    require(objects.is_array(), "{} must hold a list of objects", path.string());
    for (const Json& object : objects) {
      database.rows.push_back(
          cells_of(object, schema, fmt::format("{}, entry {}", path.string(), database.rows.size() + 1)));
    }
  } else {
    const CsvTable table = CsvTable::read(path);
    for (const Words& fields : table.rows) {
      Words& cells = database.rows.emplace_back();
      for (const Slot& slot : schema.slots())
        cells.push_back(slot.in_database() ? fields[table.column(slot.column)] : "");
    }
  }
  require(!database.rows.empty() && database.rows.size() <= kMaxRows, "{} must have 1 to {} rows, not {}",
          path.string(), kMaxRows, database.rows.size());
  for (size_t row = 0; row < database.rows.size(); ++row) {
    for (size_t i = 0; i < schema.slots().size(); ++i) {
      const Slot& slot = schema.slots()[i];
      const bool searched = slot.in_database() && slot.takes_value();
      require(!searched || !split_at_spaces(database.rows[row][i]).empty(), "{}, entry {}: \"{}\" is empty",
              path.string(), row + 1, slot.column);
    }
  }
  return database;
}

}  // namespace throng
