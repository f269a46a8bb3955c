#include "experiments/chosen_task.hpp"

#include <algorithm>

#include "data/shipped.hpp"
#include "multidomain/trainer.hpp"
#include "outside/search.hpp"
#include "rl/act_classifier.hpp"
#include "rl/learner.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace {

/// An object, made after what it refers to and destroyed before.
template <class Source, class Object>
struct Grounded {
  std::shared_ptr<Backend> backend;
  Source source;
  std::optional<Object> object = {};
};

UserKinds user_kinds(const Path& config) {
  if (config.empty()) return {};
  const Settings models = Settings::load(find_config(config)).section("models");
  UserKinds kinds(models);
  models.reject_unknown_keys();
  return kinds;
}

}  // namespace

ChosenSearchTask::ChosenSearchTask(const std::shared_ptr<Backend>& backend, Task task,
                                   const TaskChoice& choice)
    : users(choice.users.empty() && choice.outside_users.empty() ? task.users : choice.users) {
  const auto whole = std::make_shared<Grounded<Task, Environment>>();
  whole->backend = backend;
  Task& own = whole->source = std::move(task);
  outside::add_users(*backend, own, choice.outside_users);
  for (const outside::User& user : choice.outside_users) {
    if (std::ranges::count(users, user.name) == 0) users.push_back(user.name);
  }
  user_kinds(choice.models).add(*backend, own, users);
  cast = cast_of(own, users);
  classifier =
      choice.classifier.empty() ? act_classifier(*backend, own) : load_act_classifier(choice.classifier, own);
  environment = {whole, &whole->object.emplace(*backend, own, classifier,
                                               choice.cached ? Environment::kDefaultCacheEntries : 0)};
}

outside::MultiwozRules multiwoz_users(const TaskChoice& choice) {
  require(choice.outside_users.empty(), "the multiwoz task takes no users written outside the engine");
  require(choice.classifier.empty() && choice.models.empty() && choice.cached,
          "the multiwoz task has no classifier, models or cache to choose");
  outside::MultiwozRules rules{};
  for (const std::string& user : choice.users.empty() ? Words{"agenda"} : choice.users) {
    const std::string& name = rules.user_names.emplace_back(multidomain::name_of_user(user));
    require(std::ranges::count(rules.user_names, name) == 1, "the list of users names {} twice", name);
    rules.users.push_back(multidomain::load_user(user));
  }
  return rules;
}

std::shared_ptr<const multidomain::Simulator> multiwoz_simulator(const std::shared_ptr<Backend>& backend,
                                                                 const Path& data) {
  const auto whole = std::make_shared<Grounded<multidomain::World, multidomain::Simulator>>();
  whole->backend = backend;
  whole->source = multidomain::World::load(data);
  return {whole, &whole->object.emplace(*backend, whole->source)};
}

std::unique_ptr<outside::VectorEnvironment> open_environments(const std::shared_ptr<Backend>& backend,
                                                              const TaskChoice& choice, const Words& settings,
                                                              const outside::Batching& batching) {
  Settings config = Settings::parse("", "the environments' settings");
  for (const std::string& assignment : settings) config.assign(assignment);
  if (choice.is_multiwoz()) {
    const auto recipe = multidomain::Recipe::read(config);
    config.reject_unknown_keys();
    outside::MultiwozRules rules = multiwoz_users(choice);
    rules.goals = recipe.goals;
    rules.encoding = recipe.network.encoding;
    rules.rewards = recipe.rewards;
    return outside::multiwoz_environments(backend, multiwoz_simulator(backend, choice.data), rules, batching);
  }
  const Learner learner = Learner::read(config.section("learner"));
  config.reject_unknown_keys();
  const ChosenSearchTask chosen(backend, Task::load(choice.task, choice.data), choice);
  return outside::search_environments(
      backend, chosen.environment, chosen.cast,
      {.shaped_reward = learner.shaped_reward, .hollow_reward = learner.hollow_reward}, batching);
}

}  // namespace throng
