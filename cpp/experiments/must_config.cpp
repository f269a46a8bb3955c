#include "experiments/must_config.hpp"

#include <set>
#include <sstream>

#include "core/error.hpp"

namespace throng {

ClassifierSettings ClassifierSettings::read(const Settings& settings) {
  ClassifierTraining training;
  training.epochs = settings.small_integer("epochs", training.epochs, {1, 1000});
  const auto real = [&](const char* key, float& value, double least) {
    // Through its shortest decimal form, so that the resolved config shows 0.001 and not the nearest float.
    value = static_cast<float>(settings.number(key, std::stod(fmt::format("{}", value)), {least, 1}));
  };
  real("learning_rate", training.learning_rate, 1e-9);
  real("l2", training.l2, 0);
  training.anneal = settings.flag("anneal", training.anneal);
  training.seed = settings.integer("seed", 0, {0, INT64_MAX});
  return {training, settings.flag("cache", true) ? Environment::kDefaultCacheEntries : 0};
}

MustConfig MustConfig::read(const Settings& settings) {
  MustConfig config;
  static_cast<Schedule&>(config) = Schedule::read(settings);
  config.task = settings.text("task");
  config.users = settings.texts("users");
  if (config.users.empty()) settings.reject("users", "must not be empty");
  config.strategies = read_strategies(settings, config.users, "adaptive");
  config.seeds =
      settings.small_integer("seeds", 16, {1, kMaxRuns / static_cast<int>(config.strategies.size())});
  config.first_seed = settings.integer("first_seed", 0, {0, int64_t{1} << 52});
  config.final_dialogues =
      settings.section("test").small_integer("final_dialogues", 2000, {1, kMaxTestDialogues});
  config.bandit = BanditSettings::read(settings.section("bandit"), config.test_every);
  config.classifier = ClassifierSettings::read(settings.section("classifier"));

  const Settings engine = settings.section("engine");
  config.runs_at_once = engine.small_integer("runs_at_once", 0, {0, kMaxRuns});
  config.save_seconds = engine.number("save_seconds", 60, {0, 1e6});
  return config;
}

std::string population_key(const Settings& settings) {
  static const std::set<std::string> kByRun = {"strategies",
                                               "seeds",
                                               "first_seed",
                                               "[learner]anneal",
                                               "[learner]clip",
                                               "[learner]discount",
                                               "[learner]entropy",
                                               "[learner]epsilon",
                                               "[learner]epsilon_after_reset",
                                               "[learner]gae_lambda",
                                               "[learner]hidden",
                                               "[learner]hollow_reward",
                                               "[learner]l2",
                                               "[learner]learning_rate",
                                               "[learner]max_gradient_norm",
                                               "[learner]penalty",
                                               "[learner]reward",
                                               "[learner]value_weight"};
  std::istringstream lines(settings.resolved());
  std::string key;
  std::string section;
  bool by_run = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) section = line;
    const bool goes_on_with_a_list = line.starts_with(' ') || line.starts_with(']');
    if (!goes_on_with_a_list)
      by_run = section == "[bandit]" || kByRun.contains(section + line.substr(0, line.find(' ')));
    if (!by_run) key += line + '\n';
  }
  return key;
}

}  // namespace throng
