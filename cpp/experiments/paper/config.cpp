#include "experiments/paper/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "experiments/paper/results.hpp"

namespace throng::paper {
namespace {

constexpr int kCrlStages = 4;

/// Those of `options` that the key lists, in the order of `options`. The default is all.
Words subset(const Settings& settings, const char* key, const Words& options) {
  const Words listed = settings.texts(key, options);
  for (const std::string& name : listed) {
    if (std::ranges::count(options, name) == 0)
      settings.reject(key, fmt::format("has \"{}\", which is not one of {}", name, fmt::join(options, ", ")));
  }
  Words chosen;
  std::ranges::copy_if(options, std::back_inserter(chosen),
                       [&](const std::string& name) { return std::ranges::count(listed, name) > 0; });
  return chosen;
}

Course read_course(const Settings& config, const std::string& name, const Words& learners) {
  const Settings settings = config.section(name);
  const Schedule schedule = Schedule::read(settings);
  if (schedule.dialogues / schedule.test_every < kTestsInARow) {
    settings.reject("dialogues", fmt::format("must be at least {} times test.every, which is {}",
                                             kTestsInARow, schedule.test_every));
  }
  const Settings learner = settings.section("learner");
  if (name == "authors" && schedule.learner.objective.algorithm != Algorithm::kAuthors)
    learner.reject("algorithm", "must be \"authors\"");
  if (schedule.learner.shaped_reward)
    learner.reject("reward", "must be \"plain\"; the shaped reward comes with the learner authors_shaped");
  Course course{
      name,
      schedule,
      BanditSettings::read(settings.section("bandit"), schedule.test_every, schedule.dialogues / kCrlStages),
      fmt::format("{}\n{}{}", schedule.dialogues, settings.section("test").resolved(), learner.resolved()),
      {}};
  std::ranges::copy_if(learners, std::back_inserter(course.learners),
                       [&](const std::string& asked) { return asked.starts_with(name); });
  return course;
}

std::map<std::string, Role> read_roles(const Settings& settings) {
  const Settings users = settings.section("roles");
  const Settings final = settings.section("final");
  const int dialogues = final.small_integer("dialogues", 1000, {1, kMaxTestDialogues});
  std::map<std::string, Role> roles;
  for (const char* role : kRoles) {
    roles[role] = {users.has(role) ? users.text(role) : role,
                   final.has(role) ? final.small_integer(role, {}, {1, kMaxTestDialogues}) : dialogues};
  }
  return roles;
}

/// The config's note, after a statement of whatever stands in for the paper's users.
std::string read_note(const Settings& settings, const Config& config) {
  Words recast;
  bool has_gpt = false;
  for (const std::string& role : config.needs.roles) {
    const std::string& user = config.roles.at(role).user;
    if (user != role) recast.push_back(fmt::format("{} for {}", user, role));
    has_gpt = has_gpt || user.starts_with("gpt");
  }
  Words sentences;
  if (!recast.empty()) sentences.push_back(fmt::format("Other users stand in: {}.", join(recast, ", ")));
  const Settings gpt = settings.section("models").section("gpt");
  if (has_gpt && gpt.has("from") && !gpt.text("from").ends_with("distilgpt2")) {
    sentences.push_back(fmt::format(
        "{} stands for DistilGPT2 in every GPT user.",
        gpt.text("from") == "scratch" ? "A small transformer trained from scratch" : gpt.text("from")));
  }
  if (const std::string note = settings.text("note", ""); !note.empty()) sentences.push_back(note);
  return join(sentences);
}

}  // namespace

Config Config::read(const Settings& settings) {
  Config config;
  config.task = settings.text("task");
  config.items = subset(settings, "items", all_items());
  if (config.items.empty()) settings.reject("items", "must not be empty");
  config.needs = needs_of(config.items);
  config.learners = subset(settings, "learners", {kLearners.begin(), kLearners.end()});
  if (config.learners.empty()) settings.reject("learners", "must not be empty");
  config.short_warm_up = subset(settings, "short_warm_up", {kLearners.begin(), kLearners.end()});
  for (const char* name : {"default", "authors"})
    config.courses.push_back(read_course(settings, name, config.learners));
  config.seeds = settings.small_integer("seeds", 32, {1, 1000});
  config.first_seed = settings.integer("first_seed", 0, {0, int64_t{1} << 52});
  config.policies = std::min(settings.small_integer("policies", 1, {0, 1000}), config.seeds);
  config.roles = read_roles(settings);
  config.note = read_note(settings, config);
  const Settings language = settings.section("language");
  config.language_dialogues = language.small_integer("dialogues", 400, {1, 10000});
  config.language_sets = language.small_integer("sets", 8, {1, 100});
  config.classifier = ClassifierSettings::read(settings.section("classifier"));
  config.runs_at_once = settings.section("engine").small_integer("runs_at_once", 0, {0, kMaxRuns});
  return config;
}

}  // namespace throng::paper
