// Whole trainings of a population against the agenda users, through the code that `throng run` uses.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/handover.hpp"
#include "bench/training_baseline.hpp"
#include "core/peak_memory.hpp"
#include "rl/act_classifier.hpp"

namespace throng::bench {
namespace {

/// The mean success that the runs of a strategy must reach with a user.
struct Target {
  std::string strategy;
  std::string user;
  double success;
};

struct Protocol {
  std::vector<std::string> strategies;
  std::vector<std::string> settings;  ///< As on the command line of `throng run`.
  bool tests = false;                 ///< Whether it tests as it goes, and keeps the best weights.
  std::vector<Target> targets;
  int full_length = 0;  ///< The dialogues from which `targets` apply.
};

/// Policies that only ask, or act at random, stay far below this.
constexpr double kLeastSuccess = 50;

MustConfig configure(const Sizes& sizes, const Protocol& protocol, const Task& task) {
  const int64_t strategies = std::ssize(protocol.strategies);
  require(sizes["runs"] > 0 && sizes["runs"] % strategies == 0, "runs must be a positive multiple of {}",
          strategies);
  Settings settings = Settings::parse("task = 'unused'", "the benchmark");
  settings.assign(sizes["sample"] != 0 ? fmt::format("users=['{}']", fmt::join(task.users, "','"))
                                       : "users=['agen_t','agen_r']");
  settings.assign(fmt::format("strategies=['{}']", fmt::join(protocol.strategies, "','")));
  settings.assign(fmt::format("seeds={}", sizes["runs"] / strategies));
  settings.assign(fmt::format("dialogues={}", sizes["dialogues"]));
  settings.assign("test.final_dialogues=500");
  for (const std::string& setting : protocol.settings) settings.assign(setting);
  MustConfig config = MustConfig::read(settings);
  settings.reject_unknown_keys();
  if (!protocol.tests) {
    // Whole batches only, and of the tests only the last, which a wave cannot do without.
    config.dialogues = std::max(config.dialogues / config.learner.batch, 1) * config.learner.batch;
    config.test_every = config.dialogues;
    config.test_dialogues = 1;
  }
  return config;
}

/// Over the runs of `strategy` and over `user`; an empty name stands for all.
double mean_success(const Json& runs, const char* weights, const std::string& strategy,
                    const std::string& user) {
  double sum = 0;
  int count = 0;
  for (const Json& run : runs) {
    if (!strategy.empty() && run.at("strategy") != strategy) continue;
    for (const auto& [name, success] : run.at(weights).at("success").items()) {
      if (!user.empty() && name != user) continue;
      sum += success.get<double>();
      ++count;
    }
  }
  return sum / count;
}

/// A target counts as missed when it is more than three standard errors away.
std::string check_quality(const Sizes& sizes, const Protocol& protocol, const MustConfig& config,
                          const Json& runs) {
  const bool full = sizes["sample"] == 0 && sizes["dialogues"] >= protocol.full_length;
  std::vector<std::string> findings;
  for (const Target& target : full ? protocol.targets : std::vector{Target{"", "", kLeastSuccess}}) {
    const double success = mean_success(runs, "best", target.strategy, target.user);
    const double error =
        std::sqrt(target.success * (100 - target.success) / config.seeds / config.final_dialogues);
    findings.push_back(fmt::format("{:.1f}% success with {} (target {}, standard error {:.1f})", success,
                                   target.user.empty() ? "all users" : target.user, target.success, error));
    require(success + 3 * error >= target.success, "the policies reach only {}", findings.back());
  }
  return fmt::format("{}", fmt::join(findings, ", "));
}

/// On a GPU, what has been taken since `free_before`; nothing is given back while a wave lasts.
std::pair<std::string, double> memory_figure(const Backend& backend, size_t free_before) {
  if (backend.device() == Device::kCuda) {
    return {"peak GPU memory, MB", (static_cast<double>(free_before) - backend.free_memory()) / 1e6};
  }
  return {"peak process memory, MB", static_cast<double>(peak_memory(backend)) / 1e6};
}

std::vector<Measurement> measure(const Context& context, const Protocol& protocol) {
  Backend& backend = context.backend;
  const Task task = Task::load(context.sizes["sample"] != 0 ? "sample" : "restaurant", context.data);
  const MustConfig config = configure(context.sizes, protocol, task);
  const Cast cast = cast_of(task, config.users);
  const TensorFile classifier = act_classifier(backend, task);
  const uint32_t cache_entries = config.classifier.cache_entries;
  {
    // One round of one run loads the kernels. Its cache is thrown away.
    Environment environment(backend, task, classifier, cache_entries);
    MustWave(environment, config, cast, {0, 1}).advance({});
    backend.synchronize();
  }

  Measurement measurement{.unit = "turns"};
  TensorFile handover;
  {
    const size_t free_before = backend.free_memory();
    Environment environment(backend, task, classifier, cache_entries);
    MustWave wave(environment, config, cast, {0, config.runs()});
    backend.synchronize();
    measurement.timing = time_burst(
        backend,
        [&] {
          while (!wave.finished()) wave.advance({});
        },
        1);
    measurement.work = static_cast<double>(wave.training_turns());
    const double dialogues = 1.0 * config.runs() * config.dialogues;
    measurement.figures = {{"dialogues/s", dialogues / measurement.timing.seconds},
                           {"utterances classified", environment.classified()},
                           memory_figure(backend, free_before)};
    if (backend.device() == Device::kCpu) {
      measurement.figures.emplace_back("dialogues per CPU second",
                                       dialogues / measurement.timing.cpu_seconds);
    }
    const Json runs = wave.final_test();
    measurement.check = check_quality(context.sizes, protocol, config, runs);
    if (protocol.tests || !context.scripts) return {measurement};
    handover =
        training_handover(backend, {task, classifier, config, wave, mean_success(runs, "last", "", "")});
  }
  // The population's memory is free again by now.
  measurement.baselines = script_baselines_on(context, "train_torch.py", handover);
  return {measurement};
}

auto default_learner(bool cached) {
  return [cached](const Context& context) {
    return measure(context, {.strategies = {"uniform"},
                             .settings = {fmt::format("classifier.cache={}", cached)},
                             .targets = {{"", "agen_t", 97}, {"", "agen_r", 95}},
                             .full_length = 20000});
  };
}

std::vector<Measurement> authors_protocol(const Context& context) {
  // The targets are the released policies' scores with their own users, less five points.
  Protocol protocol{.strategies = {"single:agen_t", "single:agen_r"},
                    .settings = {"learner.algorithm=authors", "learner.reward=shaped", "test.every=1000",
                                 "test.dialogues=100"},
                    .tests = true,
                    .targets = {{"single:agen_t", "agen_t", 93}, {"single:agen_r", "agen_r", 88}},
                    .full_length = 100000};
  if (context.sizes["sample"] != 0) protocol.strategies = {"uniform"};
  return measure(context, protocol);
}

}  // namespace

void add_training_benchmarks(std::vector<Benchmark>& list) {
  list.push_back({"train", "PPO against both agenda users, with the classifier's cache starting empty",
                  "runs=1024,dialogues=20000,sample=0,compile=1", "runs=16,compile=0",
                  default_learner(true)});
  list.push_back({"train_uncached", "the same with every utterance through the classifier",
                  "runs=256,dialogues=20000,sample=0,compile=1", "runs=1,dialogues=4000,compile=0",
                  default_learner(false)});
  list.push_back({"train_authors", "the authors' learner, replay and tests, one user to a run",
                  "runs=1024,dialogues=100000,sample=0", "runs=8", authors_protocol});
}

}  // namespace throng::bench
