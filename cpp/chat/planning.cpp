#include "chat/planning.hpp"

#include <set>

#include "chat/material.hpp"
#include "data/folders.hpp"
#include "data/settings.hpp"
#include "report/printable.hpp"
#include "text/words.hpp"

namespace throng::chat {
namespace {

constexpr size_t kMostRaters = 100;
constexpr size_t kMostSubjects = 16;
constexpr int kMostGoals = 100;

enum class Deal : uint8_t { kGoals, kRounds, kItems };

template <class T>
std::vector<T> shuffled(std::vector<T> items, RandomKey key) {
  for (int left = static_cast<int>(items.size()); left > 1; --left)
    std::swap(items[left - 1], items[key.at(left).below(left)]);
  return items;
}

void require_names(const Settings& config, const std::string& key, const Words& names, size_t most) {
  if (names.empty() || names.size() > most) config.reject(key, fmt::format("must name 1 to {}", most));
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (name.empty() || one_line(name) != name || join(split_at_spaces(name)) != name)
      config.reject(key, fmt::format("has \"{}\": a name is one line, with no spare spaces", one_line(name)));
    if (!seen.insert(lower_case(name)).second) config.reject(key, fmt::format("has \"{}\" twice", name));
  }
}

/// Raters start from any folder, so a path is stored whole.
std::string whole_path(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).lexically_normal().string();
}

SystemChoice stored(SystemChoice choice) {
  if (!choice.is_scripted()) choice.policy = whole_path(choice.policy);
  choice.classifier = whole_path(choice.classifier);
  return choice;
}

/// Each rater gets goals of their own: `simple` simple ones, and complex ones for the rest.
void deal_goals(Plan& plan, const Settings& config, const std::vector<Round>& pool, int goals, int simple) {
  std::set<std::string> seen;
  std::vector<Round> piles[2];
  for (const Round& round : shuffled(pool, RandomKey::from_seed(plan.seed).at(Deal::kGoals))) {
    if (seen.insert(round.goal).second) piles[round.simple ? 0 : 1].push_back(round);
  }
  const auto raters = std::ssize(plan.raters);
  if (std::ssize(piles[0]) < raters * simple || std::ssize(piles[1]) < raters * (goals - simple)) {
    config.reject("goals",
                  fmt::format("and simple_goals come to {} simple and {} complex goals for all raters, "
                              "and the task has {} and {}",
                              raters * simple, raters * (goals - simple), piles[0].size(), piles[1].size()));
  }
  for (Rater& rater : plan.raters) {
    for (int goal = 0; goal < goals; ++goal) {
      std::vector<Round>& pile = piles[goal < simple ? 0 : 1];
      Round& round = rater.rounds.emplace_back(std::move(pile.back()));
      pile.pop_back();
      for (int subject = 0; subject < std::ssize(plan.subjects); ++subject) round.items.push_back({subject});
    }
  }
}

void plan_talks(Plan& plan, Backend& backend, const Settings& config, int goals, const Path& data) {
  const int simple = config.small_integer("simple_goals", (4 * goals + 5) / 10, {0, goals});
  Words names;
  for (const Settings& system : config.sections("systems")) {
    names.push_back(system.text("name"));
    plan.subjects.push_back(
        {names.back(), stored({plan.task, system.text("policy"), system.text("classifier", ""),
                               system.text("dtype", ""), system.flag("reversed_train_times", false)})});
  }
  require_names(config, "systems", names, kMostSubjects);
  config.reject_unknown_keys();
  deal_goals(plan, config, plan.task == kMultiwoz ? multiwoz_goals(data) : search_goals(plan.task, data),
             goals, simple);
  std::set<std::string> instructions;
  for (Subject& subject : plan.subjects) {
    const auto system = open_system(backend, subject.system, data);
    subject.signature = signature_of(*system, subject.system);
    instructions.insert(system->instructions());
  }
  if (instructions.size() > 1)
    config.reject("systems",
                  "has some that hear acts and some that hear sentences, which a rater can tell apart");
}

void plan_ratings(Plan& plan, Backend& backend, const Settings& config, int goals, const Path& data) {
  const Words users = config.texts("users");
  require_names(config, "users", users, kMostSubjects);
  const SystemChoice system = stored({plan.task, config.text("policy", "rule")});
  const std::string models = plan.task == kMultiwoz ? "" : config.text("models", "");
  config.reject_unknown_keys();
  for (const std::string& user : users) plan.subjects.push_back({user, system});
  const int count = goals * static_cast<int>(plan.raters.size());
  std::vector<Round> rounds = plan.task == kMultiwoz ? multiwoz_dialogues(plan, count, data)
                                                     : search_dialogues(backend, plan, count, models, data);
  for (int index = 0; index < count; ++index)
    plan.raters[index / goals].rounds.push_back(std::move(rounds[index]));
}

}  // namespace

Plan plan_study(Backend& backend, const Path& config, const Path& data) {
  const Settings settings = Settings::load(config);
  require(settings.has("systems") != settings.has("users"),
          "{} must have either [[systems]] to talk to or users to rate", config.string());
  Plan plan{.id = "", .task = settings.text("task", "restaurant"), .of_users = settings.has("users")};
  const bool shipped = plan.task == kMultiwoz || exists(tasks_folder() / plan.task / "task.toml");
  if (!shipped || plan.task.find('/') != std::string::npos) plan.task = whole_path(plan.task);
  plan.seed = settings.integer("seed", 0, {0, int64_t{1} << 53});
  const Words raters = settings.texts("raters");
  require_names(settings, "raters", raters, kMostRaters);
  for (const std::string& name : raters) plan.raters.push_back({name});
  const int goals = settings.small_integer("goals", 10, {1, kMostGoals});
  (plan.of_users ? plan_ratings : plan_talks)(plan, backend, settings, goals, data);

  const RandomKey key = RandomKey::from_seed(plan.seed);
  for (int index = 0, dealt = 0; Rater & rater : plan.raters) {
    rater.rounds = shuffled(std::move(rater.rounds), key.at(Deal::kRounds).at(index++));
    for (Round& round : rater.rounds)
      round.items = shuffled(std::move(round.items), key.at(Deal::kItems).at(dealt++));
  }
  return plan;
}

}  // namespace throng::chat
