// Reads a task folder and compiles it into tables.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "data/folders.hpp"
#include "dialogue/examples.hpp"
#include "dialogue/goals.hpp"
#include "dialogue/lexicon.hpp"
#include "dialogue/model_words.hpp"
#include "dialogue/task.hpp"
#include "dialogue/wording.hpp"

namespace throng {
namespace {

constexpr int kTaskFormat = 1;

Path find_task(const std::string& name) {
  Path built_in = tasks_folder() / name;
  if (name.find('/') == std::string::npos && std::filesystem::exists(built_in / "task.toml")) return built_in;
  require(std::filesystem::exists(Path(name) / "task.toml"),
          "there is no task \"{}\": it is neither in {} nor a folder with a task.toml", name,
          tasks_folder().string());
  return name;
}

void read_shape(Task& task, const Settings& settings) {
  TaskTables& tables = task.tables;
  tables.search_slots = task.schema.count(Role::kSearch) + 1;
  tables.request_slots = task.schema.count(Role::kRequest);
  tables.booking_slots = task.schema.count(Role::kBooking);
  tables.row_count = static_cast<int>(task.database.rows.size());
  tables.max_turns = settings.small_integer("max_turns", 10, {1, kMaxTurns});
  tables.booking_rate = static_cast<float>(settings.number("booking_rate", 0.8, {0, 1}));
  task.literal_values = settings.section("lexicon").flag("literal_values", false);
  task.add_value("");          // kNoValue
  task.add_value("dontcare");  // kDontCare
  for (const Slot& slot : task.schema.slots()) {
    if (slot.takes_value()) tables.marks[slot.index] = task.add_token(slot.mark);
    if (slot.kind == Kind::kTime) tables.time_slot = slot.index;
  }
}

void add_cells(Task& task) {
  for (const Words& row : task.database.rows) {
    std::array<ValueId, kMaxSearchSlots> cells{};
    for (size_t i = 0; i < row.size(); ++i) {
      const Slot& slot = task.schema.slots()[i];
      if (!slot.takes_value() || !slot.in_database()) continue;
      cells[slot.index] = task.add_value(row[i]);
      require(cells[slot.index] > kDontCare,
              "in the database, \"{}\" is not a value that a user can say for \"{}\"", row[i], slot.column);
    }
    task.tables.cells.insert(task.tables.cells.end(), cells.begin(), cells.end());
  }
}

/// Runs once every value has its number.
void index_rows(TaskTables& tables) {
  tables.row_sets.assign(tables.row_words(), 0);
  tables.row_set_of.assign(tables.values.size() * kMaxSearchSlots, 0);
  for (int row = 0; row < tables.row_count; ++row) {
    for (int slot = 0; slot < tables.search_slots; ++slot) {
      int32_t& start = tables.row_set_of[tables.cells[row * kMaxSearchSlots + slot] * kMaxSearchSlots + slot];
      if (start == 0) {
        start = static_cast<int32_t>(tables.row_sets.size());
        tables.row_sets.resize(tables.row_sets.size() + tables.row_words());
      }
      tables.row_sets[start + row / 64] |= uint64_t{1} << (row % 64);
    }
  }
}

}  // namespace

Task Task::load(const std::string& name, const Path& data) {
  const TaskPaths paths{find_task(name), data};
  const Settings settings = Settings::load(paths.task / "task.toml");
  const int format = settings.small_integer("format", {}, {1, 1000});
  if (format > kTaskFormat)
    settings.reject("format", fmt::format("is {}, and this release reads up to {}", format, kTaskFormat));

  Task task;
  task.paths = paths;
  task.description = settings.text("description", "");
  task.schema = Schema(settings, paths);
  task.database = Database::read(paths.resolve(settings.text("database")), task.schema);
  if (settings.has("replacements"))
    task.normalizer = Normalizer(paths.resolve(settings.text("replacements")));
  read_shape(task, settings);
  add_cells(task);
  add_goals(task, settings.section("goals"), paths);
  add_lexicon(task, settings.section("lexicon"));
  add_wording(task, settings.section("system"), paths);
  add_examples(task, settings.section("classifier"), paths);
  settings.reject_unknown_keys();
  index_rows(task.tables);
  return task;
}

void Task::add_trained_users(Backend& backend, const Words& names) {
  require_users(names);
  for (const std::string& name : names) {
    if (std::ranges::count(users_on_request, name) == 0) continue;
    add_trained_wording(*this, name, backend);
    link_tokens(*this);
    index_rows(tables);
  }
}

void Task::add_model_user(Backend& backend, const std::string& name, const TrainedUser& user,
                          const std::string& voice) {
  if (models.empty()) add_model_words(*this);
  add_model_wording(*this, name, user, voice, backend);
  link_tokens(*this);
  index_rows(tables);
}

}  // namespace throng
