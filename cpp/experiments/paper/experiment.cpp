#include "experiments/paper/experiment.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/peak_memory.hpp"
#include "core/progress.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/paper/training.hpp"
#include "experiments/wave_forecast.hpp"
#include "rl/act_classifier.hpp"
#include "rl/policy_file.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace paper {
namespace {

constexpr const char* kReferences = "rule and random systems";
constexpr const char* kLanguage = "language";

std::string recipe_of(const std::string& analysis, const std::string& inputs) {
  return analysis + "\n" + inputs;
}

/// Without a testbed, whose users may be untrained, it says only which systems there are.
Training training_of(const Testbed* testbed, const Course& course, const std::string& learner,
                     const Recipe& system) {
  const auto follows_agenda = [&](const std::string& role) {
    return testbed != nullptr && testbed->follows_agenda(role);
  };
  return {system, learner, course.bandit,
          learner.ends_with("_shaped") && std::ranges::any_of(system.users, follows_agenda)};
}

std::vector<Training> first_pass(const Testbed* testbed, const Config& config, const Course& course) {
  std::vector<Training> trainings;
  for (const std::string& learner : course.learners) {
    for (const Recipe& system : config.needs.systems)
      trainings.push_back(training_of(testbed, course, learner, system));
  }
  return trainings;
}

/// The warm-ups follow from the first pass's results. One whose result is missing is negative.
std::vector<Training> short_pass(const Testbed* testbed, const Config& config, const Course& course,
                                 const Results& results) {
  std::vector<Training> trainings;
  for (const std::string& learner : course.learners) {
    if (std::ranges::count(config.short_warm_up, learner) == 0) continue;
    for (const Recipe& system : config.needs.short_systems) {
      Training& training = trainings.emplace_back(training_of(testbed, course, learner, system));
      training.system.name += "_short";
      const System* twin = results.find(learner, uniform_twin(system));
      training.bandit.warm_up = twin != nullptr ? short_warm_up(*twin) : -1;
    }
  }
  return trainings;
}

class Paper final : public Experiment {
 public:
  explicit Paper(const Settings& settings)
      : config_(Config::read(settings)), kinds_(settings.section("models")) {}

  void prepare(Backend& backend, const Path& data) override {
    check_stage_cache();
    const Stopwatch watch;
    testbed_.emplace(backend, config_, kinds_, data).equip(backend);
    results_ = testbed_->blank_results();
    end_phase({"users", watch.seconds()});
    for (const Course& course : config_.courses)
      static_cast<void>(stages_at_once(course, first_pass(&*testbed_, config_, course)));
  }

  void run(Backend& backend, RunFolder& folder) override {
    const InterruptGuard guard;
    save_act_classifier(folder.checkpoint("classifier.safetensors"), testbed_->classifier());
    results_.systems = analyse(kReferences, testbed_->final_test_signature(), [&] {
                         return StageOutput{{reference("rule"), reference("random")}, {}, {}};
                       }).systems;
    if (config_.needs.language) {
      results_.users = analyse(kLanguage, language_inputs(), [&] {
                         return StageOutput{{}, {}, testbed_->observe_users()};
                       }).users;
    }
    for (const Course& course : config_.courses)
      train_all(course.name, course, first_pass(&*testbed_, config_, course), folder);
    for (const Course& course : config_.courses)
      train_all(course.name + ", short warm-up", course, short_pass(&*testbed_, config_, course, results_),
                folder);
    results_.timing.peak_bytes = static_cast<int64_t>(peak_memory(backend));
    folder.finish(results_json(results_));
  }

  Forecast forecast(Backend& backend, const Path& data) override {
    Task task = Task::load(config_.task, data);
    Words users;
    for (const std::string& role : config_.needs.roles) users.push_back(config_.roles.at(role).user);
    const WaveForecaster forecaster(backend, task, kinds_, users, config_.classifier);
    Forecast forecast = forecaster.models();
    // A stage's recipe holds the checksums of the models, so none can be found before they are trained.
    if (forecaster.all_trained()) testbed_.emplace(backend, config_, kinds_, data);
    const Testbed* testbed = testbed_ ? &*testbed_ : nullptr;
    const auto add_analysis = [&](const char* name, const std::string& inputs) {
      const bool cached = testbed_ && find_stage(recipe_of(name, inputs));
      forecast.stages.push_back({name, cached ? StageState::kCached : StageState::kToDo,
                                 forecaster.environment_bytes(int64_t{config_.seeds} * final_dialogues())});
    };
    add_analysis(kReferences, testbed_ ? testbed_->final_test_signature() : "");
    if (config_.needs.language) add_analysis(kLanguage, testbed_ ? language_inputs() : "");
    for (const Course& course : config_.courses)
      forecast_all(backend, forecaster, course, first_pass(testbed, config_, course), forecast);
    for (const Course& course : config_.courses)
      forecast_all(backend, forecaster, course, short_pass(testbed, config_, course, results_), forecast);
    return forecast;
  }

 private:
  [[nodiscard]] std::string language_inputs() const {
    return fmt::format("{} {} {}\n{}", config_.first_seed, config_.language_dialogues, config_.language_sets,
                       testbed_->signature());
  }

  /// Of one policy, with all the users.
  [[nodiscard]] int64_t final_dialogues() const {
    int64_t dialogues = 0;
    for (const std::string& role : config_.needs.roles) dialogues += config_.roles.at(role).final_dialogues;
    return dialogues;
  }

  void forecast_all(const Backend& backend, const WaveForecaster& forecaster, const Course& course,
                    const std::vector<Training>& trainings, Forecast& forecast) {
    const size_t users = users_of(trainings).size();
    const size_t at_once =
        std::min(trainings.size(), stages_at_once(backend, forecaster.task(), course,
                                                  WaveForecaster::stand_ins(users), trainings.size()));
    for (const Training& training : trainings) {
      ForecastStage& stage = forecast.stages.emplace_back(forecaster.wave(
          course.schedule, users, static_cast<int64_t>(at_once) * config_.seeds, final_dialogues()));
      stage.name = fmt::format("{} ({})", training.system.name, training.learner);
      auto output = testbed_ ? find_stage(training.recipe(*testbed_, course)) : std::nullopt;
      if (!output) continue;
      stage.state = StageState::kCached;
      training.label(*output);
      results_.systems.insert(results_.systems.end(), output->systems.begin(), output->systems.end());
    }
  }

  void end_phase(PhaseTime phase) {
    phase.requests = static_cast<int64_t>(testbed_->environment().answered());
    for (const PhaseTime& earlier : results_.timing.phases) phase.requests -= earlier.requests;
    results_.timing.phases.push_back(phase);
    std::string line = fmt::format("{}: {:.1f} s", phase.name, phase.seconds);
    if (phase.requests > 0) line += fmt::format(", {} requests to users' networks", phase.requests);
    if (phase.cached_stages > 0)
      line += fmt::format(", {} of {} stages from the cache", phase.cached_stages, phase.stages);
    fmt::print(stderr, "{}\n", line);
    if (InterruptGuard::requested()) throw Interrupted();
  }

  /// A phase of one stage.
  StageOutput analyse(const std::string& name, const std::string& inputs,
                      const std::function<StageOutput()>& work) {
    const Stopwatch watch;
    const std::string recipe = recipe_of(name, inputs);
    const std::optional<StageOutput> cached = find_stage(recipe);
    const StageOutput output = cached ? *cached : work();
    if (!cached) keep_stage(recipe, output);
    end_phase({name, watch.seconds(), 1, cached ? 1 : 0});
    return output;
  }

  System reference(const std::string& name) {
    const TestedPolicy policy = TestedPolicy::named(name, testbed_->task());
    System system;
    system.name = name;
    system.runs.resize(config_.seeds);
    std::vector<Entrant> entrants(config_.seeds);
    for (int seed = 0; seed < config_.seeds; ++seed) {
      system.runs[seed].seed = config_.first_seed + seed;
      entrants[seed].run = &system.runs[seed];
    }
    testbed_->final_test(policy.chooser, entrants);
    if (policy.chooser == Chooser::kRule) system.samples = testbed_->samples(policy);
    return system;
  }

  /// A wave holds whole stages, so that each of its runs is cached when it ends.
  [[nodiscard]] size_t stages_at_once(const Backend& backend, const Task& task, const Course& course,
                                      const Cast& cast, size_t stages) const {
    if (stages == 0) return 1;
    const int asked = std::min(config_.runs_at_once, static_cast<int>(stages) * config_.seeds);
    const int least = std::max(asked, config_.seeds);
    const std::string keys =
        fmt::format("seeds, {0}.dialogues, {0}.learner.batch or engine.runs_at_once", course.name);
    const int fitting = wave_size(backend, task, course.schedule.regimen(cast), least, keys);
    return (asked > 0 ? least : fitting) / config_.seeds;
  }

  [[nodiscard]] size_t stages_at_once(const Course& course, const std::vector<Training>& trainings) {
    return stages_at_once(testbed_->environment().backend(), testbed_->task(), course,
                          testbed_->cast(users_of(trainings)), trainings.size());
  }

  void train_all(const std::string& phase, const Course& course, const std::vector<Training>& trainings,
                 const RunFolder& folder) {
    if (trainings.empty()) return;
    const Stopwatch watch;
    std::map<std::string, StageOutput> outputs;  // By recipe.
    std::vector<Training> pending;
    for (const Training& training : trainings) {
      const std::string recipe = training.recipe(*testbed_, course);
      const auto [output, is_new] = outputs.try_emplace(recipe);
      if (!is_new) continue;
      if (auto cached = find_stage(recipe)) {
        output->second = std::move(*cached);
      } else {
        pending.push_back(training);
      }
    }
    const size_t at_once = stages_at_once(course, pending);
    for (size_t first = 0; first < pending.size(); first += at_once) {
      const auto wave = std::span(pending).subspan(first, std::min(at_once, pending.size() - first));
      std::vector<StageOutput> trained = train(*testbed_, course, wave, folder.path() / RunFolder::kBoard);
      for (size_t i = 0; i < wave.size(); ++i) {
        const std::string recipe = wave[i].recipe(*testbed_, course);
        keep_stage(recipe, trained[i]);
        outputs[recipe] = std::move(trained[i]);
      }
    }
    for (const Training& training : trainings) {
      StageOutput& output = outputs.at(training.recipe(*testbed_, course));
      training.label(output);
      show_curves(config_, training, output, folder.path() / RunFolder::kBoard);
      publish(output, course, folder);
    }
    end_phase({phase, watch.seconds(), static_cast<int>(outputs.size()),
               static_cast<int>(outputs.size() - pending.size())});
  }

  void publish(const StageOutput& output, const Course& course, const RunFolder& folder) {
    for (size_t i = 0; i < output.systems.size(); ++i) {
      const System& system = results_.systems.emplace_back(output.systems[i]);
      for (int seed = 0; seed < config_.policies; ++seed) {
        save_policy(
            folder.policies(system.learner + "-" + system.name, system.runs[seed].seed) / "best.safetensors",
            testbed_->task(), course.schedule.learner.hidden, output.policies[i][seed]);
      }
    }
  }

  Config config_;
  UserKinds kinds_;
  std::optional<Testbed> testbed_;
  Results results_;
};

}  // namespace
}  // namespace paper

std::unique_ptr<Experiment> make_paper(const Settings& config) {
  return std::make_unique<paper::Paper>(config);
}

}  // namespace throng
