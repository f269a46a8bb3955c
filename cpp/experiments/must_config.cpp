#include "experiments/must_config.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace throng {
namespace {

constexpr int kMaxTestDialogues = 100000000;

std::vector<Strategy> read_strategies(const Settings& settings, const Words& users) {
  const Words names = settings.texts("strategies", Words{"adaptive"});
  if (names.empty()) settings.reject("strategies", "must not be empty");
  std::vector<Strategy> strategies;
  for (const std::string& name : names) {
    if (std::count(names.begin(), names.end(), name) > 1)
      settings.reject("strategies", "has \"" + name + "\" twice");
    strategies.push_back(Strategy::parse(name, users));
  }
  return strategies;
}

}  // namespace

MustConfig MustConfig::read(const Settings& settings) {
  MustConfig config;
  config.task = settings.text("task");
  config.users = settings.texts("users");
  if (config.users.empty()) settings.reject("users", "must not be empty");
  config.strategies = read_strategies(settings, config.users);
  config.seeds =
      settings.small_integer("seeds", 16, {1, 100000 / static_cast<int>(config.strategies.size())});
  config.first_seed = settings.integer("first_seed", 0, {0, int64_t{1} << 52});
  config.dialogues = settings.small_integer("dialogues", 20000, {1, 2000000000});
  config.learner = Learner::read(settings.section("learner"));

  const Settings test = settings.section("test");
  config.test_every = test.small_integer("every", 2000, {1, kMaxTestDialogues});
  config.test_dialogues = test.small_integer("dialogues", 200, {1, kMaxTestDialogues});
  config.final_dialogues = test.small_integer("final_dialogues", 2000, {1, kMaxTestDialogues});
  const bool on_policy = config.learner.replay == ReplayMode::kOff;
  if (on_policy && config.learner.batch > config.test_every) {
    test.reject("every", fmt::format("must be at least learner.batch, which is {}", config.learner.batch));
  }
  config.bandit = BanditSettings::read(settings.section("bandit"), config.test_every);

  const Settings classifier = settings.section("classifier");
  config.classifier.epochs = classifier.small_integer("epochs", config.classifier.epochs, {1, 1000});
  const auto real = [&](const char* key, float& value, double least) {
    // Through its shortest decimal form, so that the resolved config shows 0.001 and not the nearest float.
    value = static_cast<float>(classifier.number(key, std::stod(fmt::format("{}", value)), {least, 1}));
  };
  real("learning_rate", config.classifier.learning_rate, 1e-9);
  real("l2", config.classifier.l2, 0);
  config.classifier.anneal = classifier.flag("anneal", config.classifier.anneal);
  config.classifier.seed = classifier.integer("seed", 0, {0, INT64_MAX});
  config.cache_acts = classifier.flag("cache", true);

  const Settings engine = settings.section("engine");
  config.runs_at_once = engine.small_integer("runs_at_once", 0, {0, 100000});
  config.save_seconds = engine.number("save_seconds", 60, {0, 1e6});
  return config;
}

int MustConfig::rounds() const {
  return dialogues / test_every * ceil_div(test_every, learner.batch) +
         ceil_div(dialogues % test_every, learner.batch);
}

}  // namespace throng
