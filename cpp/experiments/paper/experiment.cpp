#include "experiments/paper/experiment.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/peak_memory.hpp"
#include "core/progress.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/paper/training.hpp"
#include "rl/act_classifier.hpp"
#include "rl/policy_file.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace paper {
namespace {

Training training_of(const Testbed& testbed, const Course& course, const std::string& learner,
                     const Recipe& system) {
  const auto follows_agenda = [&](const std::string& role) { return testbed.follows_agenda(role); };
  return {system, learner, course.bandit,
          learner.ends_with("_shaped") && std::ranges::any_of(system.users, follows_agenda)};
}

std::vector<Training> first_pass(const Testbed& testbed, const Course& course) {
  std::vector<Training> trainings;
  for (const std::string& learner : course.learners) {
    for (const Recipe& system : testbed.config().needs.systems)
      trainings.push_back(training_of(testbed, course, learner, system));
  }
  return trainings;
}

/// Needs the first pass's results.
std::vector<Training> short_pass(const Testbed& testbed, const Course& course, const Results& results) {
  const Config& config = testbed.config();
  std::vector<Training> trainings;
  for (const std::string& learner : course.learners) {
    if (std::ranges::count(config.short_warm_up, learner) == 0) continue;
    for (const Recipe& system : config.needs.short_systems) {
      Training& training = trainings.emplace_back(training_of(testbed, course, learner, system));
      training.system.name += "_short";
      training.bandit.warm_up = short_warm_up(*results.find(learner, uniform_twin(system)));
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
    testbed_.emplace(backend, config_, kinds_, data);
    results_ = testbed_->blank_results();
    end_phase({"users", watch.seconds()});
    for (const Course& course : config_.courses)
      static_cast<void>(stages_at_once(course, first_pass(*testbed_, course)));
  }

  void run(Backend& backend, RunFolder& folder) override {
    const InterruptGuard guard;
    save_act_classifier(folder.checkpoint("classifier.safetensors"), testbed_->classifier());
    results_.systems = analyse("rule and random systems", testbed_->final_test_signature(), [&] {
                         return StageOutput{{reference("rule"), reference("random")}, {}, {}};
                       }).systems;
    if (config_.needs.language) {
      const std::string recipe = fmt::format("{} {} {}\n{}", config_.first_seed, config_.language_dialogues,
                                             config_.language_sets, testbed_->signature());
      results_.users = analyse("language", recipe, [&] {
                         return StageOutput{{}, {}, testbed_->observe_users()};
                       }).users;
    }
    for (const Course& course : config_.courses)
      train_all(course.name, course, first_pass(*testbed_, course), folder);
    for (const Course& course : config_.courses)
      train_all(course.name + ", short warm-up", course, short_pass(*testbed_, course, results_), folder);
    results_.timing.peak_bytes = static_cast<int64_t>(peak_memory(backend));
    folder.finish(results_json(results_));
  }

 private:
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
    const std::string recipe = name + "\n" + inputs;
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
  [[nodiscard]] size_t stages_at_once(const Course& course, const std::vector<Training>& trainings) {
    if (trainings.empty()) return 1;
    const int asked = std::min(config_.runs_at_once, static_cast<int>(trainings.size()) * config_.seeds);
    const int least = std::max(asked, config_.seeds);
    const std::string keys =
        fmt::format("seeds, {0}.dialogues, {0}.learner.batch or engine.runs_at_once", course.name);
    const int fitting = wave_size(testbed_->environment().backend(), testbed_->task(),
                                  course.schedule.regimen(testbed_->cast(users_of(trainings))), least, keys);
    return (asked > 0 ? least : fitting) / config_.seeds;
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
      std::vector<StageOutput> trained = train(*testbed_, course, wave);
      for (size_t i = 0; i < wave.size(); ++i) {
        const std::string recipe = wave[i].recipe(*testbed_, course);
        keep_stage(recipe, trained[i]);
        outputs[recipe] = std::move(trained[i]);
      }
    }
    for (const Training& training : trainings) {
      StageOutput& output = outputs.at(training.recipe(*testbed_, course));
      training.label(output);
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
