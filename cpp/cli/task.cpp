#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "data/folders.hpp"
#include "data/json.hpp"
#include "dialogue/check.hpp"
#include "dialogue/draft.hpp"
#include "report/printable.hpp"
#include "text/regex.hpp"
#include "text/spelling.hpp"

namespace throng::cli {
namespace {

struct TaskOptions : CommonOptions {
  std::string task;
  std::string table;
  DraftOptions draft;
  bool all = false;
  bool strict = false;
};

/// With `columns`, a slot is followed by its column where that has another name.
Words slots_with(const Task& task, int role, bool columns) {
  Words names;
  for (const Slot& slot : task.schema.slots()) {
    if (index_of(slot.role) != role) continue;
    const bool renamed =
        columns && slot.in_database() && bare_spelling(slot.column) != bare_spelling(slot.name);
    names.push_back(renamed ? fmt::format("{} (column \"{}\")", slot.name, one_line(slot.column))
                            : slot.name);
  }
  return names;
}

/// Messages are of one kind if they differ only in numbers and quotations.
void print_problems(const char* severity, const Words& messages, bool all) {
  constexpr int kShownOfAKind = 5;
  static const Regex particulars(R"("[^"]*"|\d+)");
  Vocabulary kinds;
  std::map<int, Words> by_kind;
  for (const std::string& message : messages) {
    const std::string line = one_line(message);
    by_kind[kinds.add(particulars.replace_all(line, ""))].push_back(line);
  }
  for (const auto& [kind, lines] : by_kind) {
    const size_t shown = all ? lines.size() : std::min<size_t>(lines.size(), kShownOfAKind);
    for (size_t i = 0; i < shown; ++i) fmt::print("{}: {}\n", severity, lines[i]);
    if (shown < lines.size())
      fmt::print("  and {} more like these; --all lists them\n", lines.size() - shown);
  }
}

void print_check(const TaskCheck& check, bool all) {
  const Problems& problems = check.problems;
  print_problems("error", problems.errors(), all);
  print_problems("warning", problems.warnings(), all);
  if (problems.errors().empty()) {
    const Task& task = *check.task;
    fmt::print("{} rows, {} goals, a state of {} entries\n", task.tables.row_count, task.tables.goal_count,
               task.tables.state_width());
    for (int role = 0; role < std::ssize(kRoleNames); ++role) {
      if (const Words names = slots_with(task, role, true); !names.empty())
        fmt::print("{}: {}\n", kRoleNames[role], join(names, ", "));
    }
    for (size_t user = 0; user < task.users.size(); ++user) {
      fmt::print("user {}: {:.1f}% strict success for the rule system, given the true acts\n",
                 task.users[user], check.ceilings[user]);
    }
    if (!task.users_on_request.empty())
      fmt::print("not checked, as they need a model: {}\n", join(task.users_on_request, ", "));
  } else if (!check.task) {
    fmt::print("The rest can be checked once this is mended.\n");
  }
  fmt::print("errors: {}, warnings: {}\n", problems.errors().size(), problems.warnings().size());
}

Json check_as_json(const TaskCheck& check) {
  Json out = {{"errors", check.problems.errors()}, {"warnings", check.problems.warnings()}};
  if (!check.problems.errors().empty()) return out;
  const Task& task = *check.task;
  out.update({{"rows", task.tables.row_count},
              {"goals", task.tables.goal_count},
              {"state_width", task.tables.state_width()},
              {"fingerprint", task.fingerprint()},
              {"not_checked", task.users_on_request}});
  for (int role = 0; role < std::ssize(kRoleNames); ++role)
    out["slots"][kRoleNames[role]] = slots_with(task, role, false);
  for (size_t user = 0; user < task.users.size(); ++user)
    out["ceiling"][task.users[user]] = check.ceilings[user];
  return out;
}

/// `more` joins the JSON.
void check(const TaskOptions& options, const std::string& task, const Json& more) {
  const TaskCheck found = check_task(task, options.data_folder());
  if (found.task) fmt::print(stderr, "task: {}\n", found.task->paths.task.string());
  if (options.json) {
    Json out = check_as_json(found);
    out.update(more);
    fmt::print("{}\n", out.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    print_check(found, options.all);
  }
  if (!found.problems.errors().empty() || (options.strict && !found.problems.warnings().empty()))
    throw CLI::RuntimeError(1);
}

void start(const TaskOptions& options) {
  const Draft draft = draft_task(options.table, options.draft);
  const Path folder = options.task;
  write_draft(draft, options.table, folder);
  fmt::print(stderr, "wrote {}\n", folder.string());
  if (!folder.has_parent_path() && exists(tasks_folder() / folder / "task.toml"))
    fmt::print(stderr, "a task that comes with Throng has that name too, so call this one ./{}\n",
               folder.string());
  Json left_out = Json::object();
  for (const auto& [column, cause] : draft.left_out) {
    left_out[column] = cause;
    if (!options.json) fmt::print("left out: {} ({})\n", one_line(column), cause);
  }
  // A bare name could be that of a task that comes with Throng.
  check(options, (folder.has_parent_path() ? folder : "." / folder).string(), {{"left_out", left_out}});
  fmt::print(stderr, "to train: throng run {} --out runs/first\n", (folder / "train.toml").string());
}

}  // namespace

void add_task_command(CLI::App& app) {
  const auto options = std::make_shared<TaskOptions>();
  CLI::App& command = *app.add_subcommand("task", "Start or check a task of your own");
  command.require_subcommand(1);

  CLI::App& starter = *command.add_subcommand("new", "Start a task folder from a table, and check it");
  starter.add_option("table", options->table, "A CSV, JSON or JSON Lines file")->required();
  starter.add_option("--out", options->task, "The folder; it is never overwritten")->required();
  starter.add_option("--name", options->draft.name, "The column that names a row; else guessed");
  const auto add_list = [&](const char* name, Words& list, const char* help) {
    starter.add_option(name, list, help)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--search", options->draft.search,
           "Columns that users search by, with commas between; else guessed");
  add_list("--request", options->draft.request, "Columns that users ask about; else guessed");
  add_list("--book", options->draft.booking,
           "What a booking needs: day, time, and counts such as people; else none");
  starter.callback([options] { start(*options); });

  CLI::App& checker = *command.add_subcommand("check", "List every problem in a task folder");
  checker.add_option("task", options->task, "A task folder, restaurant or sample")->required();
  checker.callback([options] { check(*options, options->task, Json::object()); });

  for (CLI::App* subcommand : {&starter, &checker}) {
    subcommand->add_flag("--all", options->all, "List every problem, not five of each kind");
    subcommand->add_flag("--strict", options->strict, "Fail on warnings as well as on errors");
    options->add_to(*subcommand);
  }
}

}  // namespace throng::cli
