#include "experiments/rlhf/test_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "experiments/rlhf/systems.hpp"
#include "multidomain/simulator.hpp"

namespace throng::rlhf::exam {
namespace {

constexpr int kMostDialogues = 1000000;
constexpr int kMostRuns = 1000;

Words some_of(const Settings& test, const char* key, const Words& options, const Words& fallback) {
  Words chosen = test.texts(key, fallback);
  for (const std::string& name : chosen) {
    if (std::ranges::count(options, name) == 0)
      test.reject(key, fmt::format("has \"{}\"; choose from {}", name, join(options, ", ")));
    if (std::ranges::count(chosen, name) > 1) test.reject(key, fmt::format("repeats \"{}\"", name));
  }
  return chosen;
}

Words at_least_one_of(const Settings& test, const char* key, const Words& options) {
  Words chosen = some_of(test, key, options, options);
  if (chosen.empty()) test.reject(key, "must not be empty");
  return chosen;
}

Words systems(const Settings& test, const char* key, const Words& fallback) {
  Words options = {"all"};
  for (const SystemKind& kind : kSystemKinds) options.emplace_back(kind.name);
  const Words chosen = some_of(test, key, options, fallback);
  return std::ranges::count(chosen, "all") > 0 ? options : chosen;
}

TestUser user_of(const std::string& user) {
  return {multidomain::name_of_user(user), multidomain::load_user(user)};
}

/// A user in a file goes by its stem too.
Words::const_iterator find_user(const Words& users, const std::string& user) {
  return std::ranges::find(users, multidomain::name_of_user(user), multidomain::name_of_user);
}

bool is_among(const Words& users, const std::string& user) { return find_user(users, user) != users.end(); }

void read_other_users(TestSettings& settings, const Settings& test, const Words& crowd) {
  Words seen = {crowd.front()};
  for (const std::string& user : test.texts("users", Words(crowd.begin() + 1, crowd.end()))) {
    if (!is_among(crowd, user))
      test.reject("users", fmt::format("has \"{}\", which no system trains with; list it in held_out", user));
    if (is_among(seen, user)) continue;
    seen.push_back(user);
    settings.users.push_back(user_of(*find_user(crowd, user)));
  }
  Words unseen = {"hurried", "muddled"};
  std::erase_if(unseen, [&](const std::string& user) { return is_among(crowd, user); });
  for (const std::string& user : test.texts("held_out", unseen)) {
    if (is_among(crowd, user))
      test.reject("held_out", fmt::format("has \"{}\", which systems train with", user));
    if (is_among(seen, user)) test.reject("held_out", fmt::format("repeats \"{}\"", user));
    seen.push_back(user);
    settings.held_out.push_back(user_of(user));
  }
}

}  // namespace

TestSettings TestSettings::read(const Settings& test, const Words& crowd) {
  require(!crowd.empty(), "the tests need a user");
  const auto count = [&](const char* key) { return test.small_integer(key, 0, {0, kMostDialogues}); };
  TestSettings settings;
  const Words splits = {"test", "dev"};
  settings.split = splits[test.choice("split", splits)];
  settings.dialogues = count("dialogues");
  settings.fold_dialogues = count("fold_dialogues");
  settings.standard_scorer = test.flag("standard_scorer", true);
  settings.end_to_end = systems(test, "end_to_end", {"all"});
  settings.response = systems(test, "response", {});

  settings.user = user_of(crowd.front());
  settings.goals = count("goals");
  settings.runs = test.small_integer("runs", 5, {1, kMostRuns});
  settings.goal_kinds = at_least_one_of(test, "goal_kinds", {"plain", "failing"});
  settings.hearings = at_least_one_of(test, "hearings", {"text", "acts"});
  settings.variants = systems(test, "variants", {"all"});

  settings.other_users =
      systems(test, "other_users",
              {"m0", "m0_online", "ppo_human", "crowd_single", "crowd_uniform", "crowd_adaptive"});
  read_other_users(settings, test, crowd);
  settings.user_goals = count("user_goals");
  settings.user_runs = test.small_integer("user_runs", 1, {1, kMostRuns});
  return settings;
}

}  // namespace throng::rlhf::exam
