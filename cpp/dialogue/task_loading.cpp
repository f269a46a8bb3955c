// Reads a task folder and compiles it into tables.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "data/folders.hpp"
#include "dialogue/examples.hpp"
#include "dialogue/goals.hpp"
#include "dialogue/labelled.hpp"
#include "dialogue/lexicon.hpp"
#include "dialogue/loading.hpp"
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

void read_shape(Task& task, const Settings& settings, Problems& problems) {
  TaskTables& tables = task.tables;
  tables.search_slots = task.schema.count(Role::kSearch) + 1;
  tables.request_slots = task.schema.count(Role::kRequest);
  tables.booking_slots = task.schema.count(Role::kBooking);
  tables.max_turns = kMaxTurns;
  problems.attempt([&] { tables.max_turns = settings.small_integer("max_turns", 10, {1, kMaxTurns}); });
  problems.attempt([&] {
    tables.booking_rate = static_cast<float>(settings.number("booking_rate", 0.8, {0, 1}));
  });
  problems.attempt([&] { task.literal_values = settings.section("lexicon").flag("literal_values", false); });
  task.add_value("");          // kNoValue
  task.add_value("dontcare");  // kDontCare
  for (const Slot& slot : task.schema.slots()) {
    if (slot.takes_value()) tables.marks[slot.index] = task.add_token(slot.mark);
    if (slot.kind == Kind::kTime) tables.time_slot = slot.index;
  }
}

/// A row with a value that nobody can say is reported, and leaves the database.
void add_cells(Task& task, Problems& problems) {
  Database& database = task.database;
  size_t kept = 0;
  for (size_t row = 0; row < database.rows.size(); ++row) {
    std::array<ValueId, kMaxSearchSlots> cells{};
    bool sound = true;
    for (size_t i = 0; i < task.schema.slots().size(); ++i) {
      const Slot& slot = task.schema.slots()[i];
      if (!slot.takes_value() || !slot.in_database()) continue;
      const std::string& cell = database.rows[row][i];
      try {
        cells[slot.index] = task.add_value(slot.sayings(cell).front());
      } catch (const Error& error) {
        fail("{}: {}", database.where(row), error.what());
      }
      const int length = task.tables.values[cells[slot.index]].pieces.count;
      if (cells[slot.index] <= kDontCare) {
        problems.error("{}: \"{}\" is not a value that a user can say for \"{}\"", database.where(row), cell,
                       slot.column);
      } else if (length > kMaxTokens) {
        problems.error("{}: \"{}\" has {} words and marks, and the limit is {}", database.where(row),
                       slot.column, length, kMaxTokens);
      } else {
        continue;
      }
      sound = false;
    }
    if (!sound) continue;
    task.tables.cells.insert(task.tables.cells.end(), cells.begin(), cells.end());
    std::swap(database.rows[kept], database.rows[row]);
    std::swap(database.places[kept++], database.places[row]);
  }
  database.rows.resize(kept);
  database.places.resize(kept);
  task.tables.row_count = static_cast<int>(kept);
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

Settings read_task_file(const Path& file) {
  Settings settings = Settings::load(file);
  const int format = settings.small_integer("format", {}, {1, 1000});
  if (format > kTaskFormat)
    settings.reject("format", fmt::format("is {}, and this release reads up to {}", format, kTaskFormat));
  return settings;
}

std::optional<Task> read_task(const TaskPaths& paths, Loading& loading) {
  Problems& problems = loading.problems;
  const Settings settings = read_task_file(paths.task / "task.toml");
  const auto file = [&](const char* key) { return paths.resolve(settings.text(key)); };
  Task task;
  task.paths = paths;
  problems.attempt([&] { task.description = settings.text("description", ""); });
  task.schema = Schema(settings, paths, problems);
  if (task.schema.slots().empty()) return {};
  problems.attempt([&] { task.database = Database::read(file("database"), task.schema, problems); });
  if (settings.has("replacements"))
    problems.attempt([&] { task.normalizer = Normalizer(file("replacements")); });
  read_shape(task, settings, problems);
  add_cells(task, problems);
  problems.attempt_section(settings, "goals",
                           [&](const Settings& goals) { add_goals(task, goals, loading); });
  if (!problems.attempt_section(settings, "lexicon",
                                [&](const Settings& lexicon) { add_lexicon(task, lexicon, problems); }))
    return {};
  if (settings.has("dialogues")) {
    problems.attempt([&] {
      task.dialogues = file("dialogues");
      read_dialogues(task, problems);
    });
  }
  problems.attempt_section(settings, "system",
                           [&](const Settings& system) { read_system_wording(task, system, problems); });
  add_users(task, loading);
  problems.attempt_section(settings, "classifier",
                           [&](const Settings& classifier) { add_examples(task, classifier, problems); });
  problems.check_keys(settings);
  index_rows(task.tables);
  return task;
}

}  // namespace

std::optional<Task> load_task(const std::string& name, const Path& data, Loading& loading) {
  std::optional<Task> task;
  loading.problems.attempt([&] { task = read_task({find_task(name), data}, loading); });
  return task;
}

Task Task::load(const std::string& name, const Path& data) {
  Loading loading{Problems()};
  return load_task(name, data, loading).value();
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
