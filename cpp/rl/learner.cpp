#include "rl/learner.hpp"

namespace throng {
namespace {

float real(const Settings& settings, const char* key, double fallback, double least, double most) {
  return static_cast<float>(settings.number(key, fallback, {least, most}));
}

void read_authors(Learner& learner, const Settings& settings) {
  learner.replay = static_cast<ReplayMode>(settings.choice("replay", {"per_user", "shared", "none"}));
  learner.epsilon = real(settings, "epsilon", 0.5, 0, 1);
  learner.epsilon_after_reset = real(settings, "epsilon_after_reset", 0.1, 0, 1);
  learner.epsilon_span = static_cast<float>(settings.integer("epsilon_dialogues", 10000, {1, 2000000000}));
}

void read_on_policy(Learner& learner, const Settings& settings) {
  Objective& objective = learner.objective;
  objective.entropy_weight =
      real(settings, "entropy", objective.algorithm == Algorithm::kPpo ? 0.4 : 0.2, 0, 10);
  objective.value_weight = real(settings, "value_weight", 0.5, 0, 100);
  if (objective.algorithm != Algorithm::kPpo) return;
  objective.gae_lambda = real(settings, "gae_lambda", 0.8, 0, 1);
  objective.clip = real(settings, "clip", 0.2, 0.001, 1);
  learner.epochs = settings.small_integer("epochs", 2, {1, 64});
  learner.minibatches = settings.small_integer("minibatches", 1, {1, std::min(learner.batch, 256)});
}

}  // namespace

Learner Learner::read(const Settings& settings) {
  Learner learner;
  learner.objective.algorithm =
      static_cast<Algorithm>(settings.choice("algorithm", {"ppo", "reinforce", "authors"}));
  const bool authors = learner.objective.algorithm == Algorithm::kAuthors;
  learner.shaped_reward = settings.choice("reward", {"plain", "shaped"}) == 1;
  learner.hollow_reward = real(settings, "hollow_reward", authors ? 1 : -1, -1, 1);
  learner.objective.discount = real(settings, "discount", authors ? 0.9 : 1, 0, 1);
  learner.hidden = settings.small_integer("hidden", 50, {1, kPolicyColumns});
  learner.batch = settings.small_integer("batch", authors ? 64 : 250, {1, 1 << 20});
  learner.anneal = settings.flag("anneal", !authors);
  learner.optimizer.learning_rate = real(settings, "learning_rate", authors ? 1e-4 : 1e-2, 0, 10);
  learner.optimizer.max_gradient_norm = real(settings, "max_gradient_norm", authors ? 5 : 1, 1e-6, 1e9);
  learner.optimizer.penalty = real(settings, "penalty", authors ? 0.01 : 0, 0, 10);
  learner.optimizer.l2 = real(settings, "l2", authors ? 5e-5 : 0, 0, 10);
  if (authors) {
    read_authors(learner, settings);
  } else {
    read_on_policy(learner, settings);
  }
  return learner;
}

}  // namespace throng
