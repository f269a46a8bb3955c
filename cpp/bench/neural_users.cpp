// Whole dialogues, and a whole MUST run, with the users that have networks.
#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "experiments/must_wave.hpp"
#include "rl/act_classifier.hpp"
#include "rl/evaluation.hpp"
#include "users/kinds.hpp"

namespace throng::bench {
namespace {

/// Policies that only ask, or act at random, stay far below this.
constexpr double kLeastSuccess = 50;
constexpr int kCheckedDialogues = 256;

Task restaurant_with(const Context& context, const Words& users) {
  Task task = Task::load("restaurant", context.data);
  Settings models = Settings::parse("", "the benchmark");
  if (context.backend.device() == Device::kCpu) models.assign("gpt.from=scratch");
  UserKinds(models).add(context.backend, task, users);
  return task;
}

Measurement time_dialogues(const Context& context, const std::string& user) {
  Backend& backend = context.backend;
  const Task task = restaurant_with(context, {user});
  const TensorFile classifier = act_classifier(backend, task);
  const TestedPolicy rule{Chooser::kRule};
  const Trial sample{cast_of(task, {user}), kCheckedDialogues, 0, true};
  const std::vector<Outcome> cached = [&] {
    Environment environment(backend, task, classifier);
    return evaluate(environment, rule, sample).outcomes;
  }();
  Environment environment(backend, task, classifier, 0);
  const std::vector<Outcome> uncached = evaluate(environment, rule, sample).outcomes;
  require(bytes_of(std::span(cached)) == bytes_of(std::span(uncached)),
          "the cache changed a dialogue with {}", user);

  Trial trial{sample.cast, static_cast<int>(context.sizes["dialogues"])};
  require(trial.dialogues > 0, "dialogues must be positive");
  Score score;
  const Timing timing = time_calls(context, [&] {
    ++trial.seed;
    score = evaluate(environment, rule, trial).scores.front();
  });
  require(score.success > kLeastSuccess, "the rule system has only {:.1f}% with {}", score.success, user);
  return {.label = user,
          .check = fmt::format("{} dialogues equal with the caches on; success {:.1f}%", kCheckedDialogues,
                               score.success),
          .timing = timing,
          .work = static_cast<double>(trial.dialogues),
          .unit = "dialogues",
          .figures = {{"turns a dialogue", score.turns}}};
}

auto dialogues_with(const Words& users) {
  return [users](const Context& context) {
    std::vector<Measurement> measurements;
    for (const std::string& user : users) measurements.push_back(time_dialogues(context, user));
    return measurements;
  };
}

std::vector<Measurement> time_must_run(const Context& context) {
  Settings settings = Settings::parse(
      "task = 'restaurant'\nusers = ['agen_t', 'agen_r', 'rnn_t', 'gpt']\nstrategies = ['adaptive']\nseeds = "
      "2\n"
      "[test]\nevery = 2000\ndialogues = 200\n",
      "the benchmark");
  const int64_t dialogues = round_up<int64_t>(context.sizes["dialogues"], 10000);
  settings.assign(fmt::format("dialogues={}", dialogues));
  settings.assign(fmt::format("bandit.warm_up={}", dialogues * 2 / 5));
  if (context.sizes["authors"] != 0) {
    settings.assign("learner.algorithm=authors");
    settings.assign("learner.reward=shaped");
  }
  const MustConfig config = MustConfig::read(settings);
  const Task task = restaurant_with(context, config.users);
  Environment environment(context.backend, task, act_classifier(context.backend, task));
  std::vector<Measurement> measurements;
  for (const char* label : {"empty caches", "caches warmed by a run with another seed"}) {
    const uint64_t answered = environment.answered();
    MustWave wave(environment, config, cast_of(task, config.users),
                  {static_cast<int>(measurements.size()), 1});
    const auto train = [&] {
      while (!wave.finished()) wave.advance({});
    };
    const Timing timing = time_burst(context.backend, train, 1);
    const auto requests = static_cast<double>(environment.answered() - answered);
    const Json success = wave.final_test().at(0).at("best").at("success");
    require(success.at("agen_t") > kLeastSuccess, "the run has not learnt: {}", success.dump());
    measurements.push_back({.label = label,
                            .check = "success " + success.dump(),
                            .timing = timing,
                            .work = static_cast<double>(dialogues),
                            .unit = "dialogues",
                            .figures = {{"requests to users' networks", requests}}});
  }
  return measurements;
}

}  // namespace

void add_neural_user_benchmarks(std::vector<Benchmark>& list) {
  list.push_back({"rnn_dialogues", "the rule system with each Sequicity user, caches off", "dialogues=262144",
                  "dialogues=2048", dialogues_with({"rnn_t", "rnn_r", "rnn"})});
  list.push_back({"gpt_dialogues", "the rule system with the GPT user (on a CPU, the small one), caches off",
                  "dialogues=16384", "dialogues=64", dialogues_with({"gpt"})});
  list.push_back(
      {"must_run",
       "one adaptive run with AgenT, AgenR, RNNT and GPT (on a CPU, the small one), tests included",
       "dialogues=100000,authors=0", "dialogues=10000", time_must_run});
}

}  // namespace throng::bench
