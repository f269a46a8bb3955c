#include "experiments/must.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/progress.hpp"
#include "core/version.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/must_report.hpp"
#include "experiments/must_wave.hpp"
#include "outside/user.hpp"
#include "rl/act_classifier.hpp"
#include "rl/evaluation.hpp"
#include "rl/policy_file.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace {

constexpr const char* kStateKind = "MUST state";
constexpr int kStateFormat = 1;

/// What an experiment has done so far, apart from the wave in training.
struct Ledger {
  Json finished_runs = Json::array();
  int64_t training_turns = 0;
  double training_seconds = 0;

  [[nodiscard]] int finished() const { return static_cast<int>(finished_runs.size()); }
};

class Must final : public Experiment {
 public:
  explicit Must(const Settings& settings)
      : config_(MustConfig::read(settings)), kinds_(settings.section("models")) {}

  void add_user(const outside::User& user) override {
    require(std::ranges::count(config_.users, user.name) > 0, "the setting `users` does not name \"{}\"",
            user.name);
    outside_users_.push_back(user);
  }

  void prepare(Backend& backend, const Path& data) override {
    task_ = Task::load(config_.task, data);
    outside::add_users(backend, task_, outside_users_);
    kinds_.add(backend, task_, config_.users);
    cast_ = cast_of(task_, config_.users);
    const int asked = std::min(config_.runs_at_once, config_.runs());
    const int fitting = wave_size(backend, task_, config_.regimen(cast_), std::max(asked, 1),
                                  "learner.batch, dialogues or engine.runs_at_once");
    wave_size_ = asked > 0 ? asked : fitting;
  }

  void run(Backend& backend, RunFolder& folder) override {
    const Path classifier_file = folder.checkpoint("classifier.safetensors");
    if (!std::filesystem::exists(classifier_file))
      save_act_classifier(classifier_file, act_classifier(backend, task_, config_.classifier.training));
    const TensorFile classifier = load_act_classifier(classifier_file, task_);
    Environment environment(backend, task_, classifier, config_.classifier.cache_entries);
    train(environment, folder);

    const double dialogues = static_cast<double>(config_.runs()) * config_.dialogues;
    const Json results = {
        {"format", kMustResultsFormat},
        {"experiment", "must"},
        {"version", version()},
        {"simulator_version", kSimulatorVersion},
        {"task",
         {{"name", config_.task}, {"description", task_.description}, {"fingerprint", task_.fingerprint()}}},
        {"classifier", describe_act_classifier(classifier)},
        {"users", config_.users},
        {"seeds", config_.seeds},
        {"dialogues", config_.dialogues},
        {"final_dialogues", config_.final_dialogues},
        {"strategies", summarise_strategies(config_, ledger_.finished_runs)},
        {"runs", ledger_.finished_runs},
        {"samples", samples(environment, folder)},
        {"timing",
         {{"device", backend.description()},
          {"seconds", ledger_.training_seconds},
          {"dialogues_per_second", dialogues / ledger_.training_seconds},
          {"turns_per_second", static_cast<double>(ledger_.training_turns) / ledger_.training_seconds}}}};
    folder.finish(results);
  }

 private:
  void train(Environment& environment, RunFolder& folder) {
    const InterruptGuard guard;
    std::optional<MustWave> wave;
    if (std::filesystem::exists(folder.state_file())) restore(environment, folder, wave);
    const auto done = [&] {
      return int64_t{ledger_.finished()} * config_.dialogues +
             (wave ? int64_t{wave->size()} * wave->dialogues_played() : 0);
    };
    Progress progress("training", "dialogues", int64_t{config_.runs()} * config_.dialogues, done());
    Stopwatch since_saved;
    while (ledger_.finished() < config_.runs()) {
      if (!wave) start(environment, std::min(wave_size_, config_.runs() - ledger_.finished()), wave);
      const Stopwatch round;
      const bool tested = wave->advance([&](const TestRecord& record) { folder.log(wave->metrics(record)); });
      ledger_.training_seconds += round.seconds();
      if (tested) progress.set_note(wave->note());
      if (wave->finished()) {
        close_wave(*wave, folder);
        wave.reset();
      }
      progress.update(done());
      const bool stopping = InterruptGuard::requested();
      if (stopping || since_saved.seconds() >= config_.save_seconds) {
        save(folder, wave);
        since_saved.restart();
      }
      if (stopping) throw Interrupted();
    }
  }

  /// Makes a wave of the next `runs` runs.
  void start(Environment& environment, int runs, std::optional<MustWave>& wave) const {
    wave.emplace(environment, config_, cast_, Range{ledger_.finished(), runs});
  }

  void close_wave(MustWave& wave, const RunFolder& folder) {
    for (const Json& entry : wave.final_test()) ledger_.finished_runs.push_back(entry);
    for (int run = 0; run < wave.size(); ++run) {
      const Path place = folder.policies(wave.spec(run).strategy.name, wave.spec(run).seed);
      save_policy(place / "best.safetensors", task_, config_.learner.hidden,
                  wave.population().weights_of(Population::Weights::kKept, run));
      save_policy(place / "last.safetensors", task_, config_.learner.hidden,
                  wave.population().weights_of(Population::Weights::kLatest, run));
    }
    ledger_.training_turns += wave.training_turns();
  }

  /// For each strategy, from the final test of its first seed's best policy.
  Json samples(Environment& environment, const RunFolder& folder) const {
    const Trial trial{cast_, config_.final_dialogues, static_cast<uint64_t>(config_.first_seed)};
    Json samples = Json::object();
    for (const Strategy& strategy : config_.strategies) {
      const Path file = folder.policies(strategy.name, config_.first_seed) / "best.safetensors";
      samples[strategy.name] =
          sample_dialogues(environment, TestedPolicy::named(file, task_), trial, config_.users);
    }
    return samples;
  }

  [[nodiscard]] std::string environment_signature() const {
    return fmt::format("{}/{}", kSimulatorVersion, task_.fingerprint());
  }

  void save(RunFolder& folder, const std::optional<MustWave>& wave) const {
    const Json ledger = {
        {"finished_runs", ledger_.finished_runs},   {"wave_runs", wave ? wave->size() : 0},
        {"training_turns", ledger_.training_turns}, {"training_seconds", ledger_.training_seconds},
        {"metrics_bytes", folder.flush_metrics()},  {"environment", environment_signature()}};
    TensorFile file;
    file.put_bytes("ledger.json", ledger.dump());
    if (wave) wave->save(file);
    file.save(folder.state_file(), kStateKind, kStateFormat);
  }

  void restore(Environment& environment, RunFolder& folder, std::optional<MustWave>& wave) {
    const TensorFile file = TensorFile::load(folder.state_file(), kStateKind, kStateFormat);
    const Json ledger = parse_json(file.at("ledger.json").bytes, file.origin());
    require(ledger.at("environment") == environment_signature(),
            "cannot resume {}: the task or the simulator has changed since the run began",
            folder.path().string());
    ledger_.finished_runs = ledger.at("finished_runs");
    ledger.at("training_turns").get_to(ledger_.training_turns);
    ledger.at("training_seconds").get_to(ledger_.training_seconds);
    folder.rewind_metrics(ledger.at("metrics_bytes").get<size_t>());
    if (const int runs = ledger.at("wave_runs").get<int>(); runs > 0) {
      start(environment, runs, wave);
      wave->restore(file);
    }
  }

  MustConfig config_;
  UserKinds kinds_;
  std::vector<outside::User> outside_users_;
  Task task_;
  Cast cast_;
  int wave_size_ = 0;
  Ledger ledger_;
};

}  // namespace

std::unique_ptr<Experiment> make_must(const Settings& config) { return std::make_unique<Must>(config); }

}  // namespace throng
