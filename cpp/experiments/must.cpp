#include "experiments/must.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "experiments/must_report.hpp"
#include "experiments/must_training.hpp"
#include "experiments/wave_forecast.hpp"
#include "outside/user.hpp"
#include "rl/act_classifier.hpp"
#include "rl/capacities.hpp"
#include "rl/evaluation.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace {

constexpr const char* kClassifierFile = "classifier.safetensors";

class Must final : public Experiment {
 public:
  explicit Must(const Settings& settings)
      : configs_{MustConfig::read(settings)},
        kinds_(settings.section("models")),
        key_(population_key(settings)) {}

  void add_user(const outside::User& user) override {
    require(std::ranges::count(shared().users, user.name) > 0, "the setting `users` does not name \"{}\"",
            user.name);
    outside_users_.push_back(user);
  }

  bool join(const Experiment& other) override {
    const auto* must = dynamic_cast<const Must*>(&other);
    if (must == nullptr || must->key_ != key_) return false;
    configs_.push_back(must->shared());
    return true;
  }

  void prepare(Backend& backend, const Path& data) override {
    load_task(backend, data);
    kinds_.add(backend, task_, shared().users);
    cast_ = cast_of(task_, shared().users);
    wave_size_ = runs_at_once(backend, cast_);
  }

  void run(Backend& backend, RunFolder& folder) override { run_joined(backend, std::array{&folder}); }

  void run_joined(Backend& backend, std::span<RunFolder* const> folders) override {
    const TensorFile classifier = shared_classifier(backend, folders);
    Environment environment(backend, task_, classifier, shared().classifier.cache_entries);
    std::vector<MustEntrant> entrants;
    for (size_t i = 0; i < folders.size(); ++i) entrants.push_back({&configs_[i], folders[i]});
    train_must(environment, cast_, wave_size_, entrants,
               [&](const MustEntrant& entrant, const Json& runs, MustTiming timing) {
                 const MustConfig& config = *entrant.config;
                 const double dialogues = static_cast<double>(config.runs()) * config.dialogues;
                 entrant.folder->finish(
                     {{"format", kMustResultsFormat},
                      {"experiment", "must"},
                      {"version", version()},
                      {"simulator_version", kSimulatorVersion},
                      {"task",
                       {{"name", config.task},
                        {"description", task_.description},
                        {"fingerprint", task_.fingerprint()}}},
                      {"classifier", describe_act_classifier(classifier)},
                      {"users", config.users},
                      {"seeds", config.seeds},
                      {"dialogues", config.dialogues},
                      {"final_dialogues", config.final_dialogues},
                      {"strategies", summarise_strategies(config, runs)},
                      {"runs", runs},
                      {"samples", samples(environment, entrant)},
                      {"timing",
                       {{"device", backend.description()},
                        {"seconds", timing.seconds},
                        {"dialogues_per_second", dialogues / timing.seconds},
                        {"turns_per_second", static_cast<double>(timing.turns) / timing.seconds}}}});
               });
  }

  Forecast forecast(Backend& backend, const Path& data) override {
    load_task(backend, data);
    const MustConfig& config = shared();
    const size_t users = config.users.size();
    check_cast(config.users);
    const WaveForecaster forecaster(backend, task_, kinds_, config.users, config.classifier);
    const int at_once = std::min(runs(), runs_at_once(backend, WaveForecaster::stand_ins(users)));
    ForecastStage training =
        forecaster.wave(config, users, at_once, static_cast<int64_t>(users) * config.final_dialogues);
    training.name =
        fmt::format("train {} in {}", counted(runs(), "run"), counted(ceil_div(runs(), at_once), "wave"));
    training.state = StageState::kInFolder;
    // Results and metrics are held as JSON, and again for the report.
    constexpr size_t kBytesOfAResult = 6000;
    constexpr size_t kBytesOfATest = 500;
    training.host_bytes +=
        runs() * users * (kBytesOfAResult + kBytesOfATest * ceil_div(config.dialogues, config.test_every));
    Forecast forecast = forecaster.models();
    forecast.stages.push_back(training);
    return forecast;
  }

 private:
  /// For what all the configs have in common.
  [[nodiscard]] const MustConfig& shared() const { return configs_.front(); }

  [[nodiscard]] int runs() const {
    int runs = 0;
    for (const MustConfig& config : configs_) runs += config.runs();
    return runs;
  }

  void load_task(Backend& backend, const Path& data) {
    task_ = Task::load(shared().task, data);
    outside::add_users(backend, task_, outside_users_);
  }

  [[nodiscard]] int runs_at_once(const Backend& backend, const Cast& cast) const {
    const int asked = std::min(shared().runs_at_once, runs());
    const int fitting = wave_size(backend, task_, shared().regimen(cast), std::max(asked, 1),
                                  "learner.batch, dialogues or engine.runs_at_once");
    return asked > 0 ? asked : fitting;
  }

  /// A folder that has begun keeps the classifier that it began with.
  TensorFile shared_classifier(Backend& backend, std::span<RunFolder* const> folders) const {
    const auto begun = std::ranges::find_if(
        folders, [](const RunFolder* folder) { return exists(folder->checkpoint(kClassifierFile)); });
    const Path source = (begun != folders.end() ? *begun : folders.front())->checkpoint(kClassifierFile);
    if (begun == folders.end())
      save_act_classifier(source, act_classifier(backend, task_, shared().classifier.training));
    TensorFile classifier = load_act_classifier(source, task_);
    for (const RunFolder* folder : folders) {
      const Path file = folder->checkpoint(kClassifierFile);
      if (exists(file)) {
        require(equivalent(file, source) || read_bytes(file) == read_bytes(source), "{} differs from {}",
                file.string(), source.string());
        continue;
      }
      std::error_code error;
      create_directories(file.parent_path(), error);
      create_hard_link(source, file, error);
      if (error) save_act_classifier(file, classifier);
    }
    return classifier;
  }

  /// For each strategy, from the final test of its first seed's best policy.
  Json samples(Environment& environment, const MustEntrant& entrant) const {
    const MustConfig& config = *entrant.config;
    const Trial trial{cast_, config.final_dialogues, static_cast<uint64_t>(config.first_seed)};
    Json samples = Json::object();
    for (const Strategy& strategy : config.strategies) {
      const Path file = entrant.folder->policies(strategy.name, config.first_seed) / "best.safetensors";
      samples[strategy.name] =
          sample_dialogues(environment, TestedPolicy::named(file, task_), trial, config.users);
    }
    return samples;
  }

  std::vector<MustConfig> configs_;  ///< Its own, and then those of the experiments that have joined it.
  UserKinds kinds_;
  std::string key_;
  std::vector<outside::User> outside_users_;
  Task task_;
  Cast cast_;
  int wave_size_ = 0;
};

}  // namespace

std::unique_ptr<Experiment> make_must(const Settings& config) { return std::make_unique<Must>(config); }

}  // namespace throng
