#include "dialogue/check.hpp"

#include <algorithm>
#include <map>

#include "data/lines.hpp"
#include "dialogue/dialogue.hpp"
#include "text/regex.hpp"
#include "text/spelling.hpp"

namespace throng {
namespace {

void check_cell(const Task& task, const Slot& slot, size_t row, const std::string& cell, Problems& problems) {
  static const Regex gap(R"((?i)^\s*([-?.]+|#?n/a|nan|null|#(ref|value|div/0)!|#name\?)\s*$)");
  static const Regex garbled(R"(\x{FFFD}|[ÃÂ][\x{80}-\x{BF}]|â€)");
  static const Regex rounded(R"(^\d[.,]\d+E\+\d+$)");
  static const Regex total(R"((?i)^\s*(grand |sub)?totals?:?\s*$)");
  const auto warn = [&](const char* cause) {
    problems.warn("{}: \"{}\" is \"{:.80}\", {}", task.database.where(row), slot.column, cell, cause);
  };
  if (split_at_spaces(cell).empty()) warn("so the system has nothing to say when asked for it");
  if (gap.contains_match(cell)) warn("which looks like a missing value, and is taken as a real one");
  if (garbled.contains_match(cell)) warn("which looks garbled by a wrong encoding");
  if (rounded.contains_match(cell)) warn("which looks like a long number that a spreadsheet has rounded");
  if (slot.role == Role::kName && bare_spelling(cell) == bare_spelling(slot.column))
    warn("which looks like a second header");
  if (slot.role == Role::kName && total.contains_match(cell)) warn("which looks like a row of totals");
}

/// Names that are one value or nearly, and other values that are nearly one.
void check_spellings(const Task& task, const Slot& slot, size_t position, Problems& problems) {
  const Database& database = task.database;
  std::map<ValueId, size_t> first_row;
  std::vector<size_t> rows;
  Words spellings;
  for (size_t row = 0; row < database.rows.size(); ++row) {
    const std::string& cell = database.rows[row][position];
    const auto [first, is_new] =
        first_row.try_emplace(task.tables.cells[row * kMaxSearchSlots + slot.index], row);
    if (is_new) {
      rows.push_back(row);
      spellings.push_back(cell);
    } else if (slot.role == Role::kName) {
      problems.warn("{}: the name \"{:.80}\" is also that of {}, so a user who asks for it gets the other",
                    database.where(row), cell, database.places[first->second]);
    }
  }
  for (const auto& [earlier, later] : near_duplicates(spellings)) {
    problems.warn("{}: \"{}\" is \"{:.80}\", and \"{:.80}\" in {}; these count as two values",
                  database.where(rows[later]), slot.column, spellings[later], spellings[earlier],
                  database.places[rows[earlier]]);
  }
}

void check_database(const Task& task, Problems& problems) {
  const std::vector<Words>& rows = task.database.rows;
  for (size_t position = 0; position < task.schema.slots().size(); ++position) {
    const Slot& slot = task.schema.slots()[position];
    if (!slot.in_database() || rows.empty()) continue;
    if (std::ranges::all_of(rows, [&](const Words& row) { return row[position].empty(); })) {
      // A column that is missing has its error already.
      if (problems.errors().empty())
        problems.warn("{}: \"{}\" is empty in every row", task.database.origin, slot.column);
      continue;
    }
    for (size_t row = 0; row < rows.size(); ++row) check_cell(task, slot, row, rows[row][position], problems);
    if (slot.takes_value()) check_spellings(task, slot, position, problems);
  }
}

void check_listed_goals(const Task& task, Loading& loading) {
  const TaskView view = host_view(task.tables);
  for (size_t i = 0; view.row_count > 0 && i < loading.goal_entries.size(); ++i) {
    const Goal& goal = task.tables.goals[i];
    const auto warn = [&](const char* cause) {
      loading.problems.warn("{}, goal {}: {}", loading.goals_origin, loading.goal_entries[i], cause);
    };
    const auto fits = [&](const Wishes& wishes) {
      return first_unshown(view, wishes.constraints(), {}) != kNoRow;
    };
    const Wishes first = Wishes::of(goal);
    Wishes second = first;
    const SlotSet changed = goal.second_slots & kSearchSlots;
    second.take_second_choice(goal, changed);
    if (!fits(first) && !fits(second)) {
      warn(
          changed == 0
              ? "no row meets its constraints, so \"no match\" alone counts as success"
              : "no row meets its constraints or its second choice, so \"no match\" alone counts as success");
    } else if (fits(first) && changed != 0) {
      warn("a row meets its constraints, so its second choice is never used");
    }
    if (goal.requests != 0 && goal.second_slots != changed) warn("it has a second booking, and no first");
  }
}

void check_replacements(const Task& task, Problems& problems) {
  static const Regex misread(R"(\t.*\t\s*\S|\r\s*\S|^"[^\t]+"\t)");
  const Settings settings = Settings::load(task.paths.task / "task.toml");
  if (!settings.has("replacements")) return;
  for (const TextLine& line : read_lines(task.paths.resolve(settings.text("replacements")))) {
    if (misread.contains_match(line.text))
      problems.warn(
          "{}: a third column, quotation marks and lone carriage returns are read as part of the words",
          line.origin);
  }
}

void check_system(const Task& task, Problems& problems) {
  const auto needs = [&](SystemAct act, const std::string& field) {
    const std::string& sentence = task.system_wording[index_of(act)];
    if (sentence.empty() || sentence.find("{" + field + "}") != std::string::npos) return;
    problems.warn("{}: system.{} lacks {{{}}}, so the system is judged to have said what it never says",
                  (task.paths.task / "task.toml").string(), kSystemActNames[index_of(act)], field);
  };
  needs(SystemAct::kAskType, "slots");
  if (task.tables.booking_slots > 0) needs(SystemAct::kAskReservationInfo, "slots");
  for (const Slot& slot : task.schema.slots()) {
    if (slot.role == Role::kName) needs(SystemAct::kPresentResult, slot.name);
    if (slot.role == Role::kRequest) needs(SystemAct::kProvideInfo, slot.name);
  }
}

double ceiling_with(const TaskView& task, int user) {
  constexpr int kDialogues = 2000;
  int successes = 0;
  for (int i = 0; i < kDialogues; ++i) {
    Dialogue dialogue;
    dialogue.start(task, user, RandomKey::from_seed(0).at(i));
    for (Ending ending = Ending::kNotYet; ending == Ending::kNotYet;) {
      Reading reading{};
      dialogue.read(task, reading);
      dialogue.hear(dialogue.turn().act, reading);
      ending = dialogue.act(task, dialogue.tracker().rule_action(task), true);
    }
    successes += dialogue.strictly_successful() ? 1 : 0;
  }
  return 100.0 * successes / kDialogues;
}

}  // namespace

TaskCheck check_task(const std::string& name, const Path& data) {
  constexpr double kLowCeiling = 90;
  Loading loading{Problems(Problems::Mode::kCollect)};
  Problems& problems = loading.problems;
  std::optional<Task> task = load_task(name, data, loading);
  std::vector<double> ceilings;
  if (task) {
    check_database(*task, problems);
    check_listed_goals(*task, loading);
    problems.attempt([&] { check_replacements(*task, problems); });
    check_system(*task, problems);
    check_speech(*task, loading);
    for (int user = 0; problems.errors().empty() && user < std::ssize(task->users); ++user) {
      ceilings.push_back(ceiling_with(host_view(task->tables), user));
      if (ceilings.back() >= kLowCeiling) continue;
      problems.warn(
          "{}: the rule system serves only {:.1f}% of this user's goals within max_turns, even if it reads "
          "every act rightly",
          task->user_file(task->users[user]).string(), ceilings.back());
    }
  }
  return {std::move(problems), std::move(task), std::move(ceilings)};
}

}  // namespace throng
