#include "experiments/multiwoz.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/progress.hpp"
#include "core/version.hpp"
#include "experiments/board.hpp"
#include "experiments/cross_evaluation.hpp"
#include "experiments/forecast.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/multiwoz_report.hpp"
#include "experiments/multiwoz_run.hpp"
#include "experiments/samples.hpp"
#include "multidomain/test_lanes.hpp"
#include "multidomain/transcript.hpp"
#include "nn/meter.hpp"

namespace throng::multidomain {
namespace {

constexpr const char* kStateKind = "multiwoz-state";
constexpr int kStateFormat = 1;
constexpr int kSampledDialogues = 256;

SampleDialogue sample_of(const std::string& user, const Transcript& transcript) {
  SampleDialogue sample{user, transcript.goal, transcript.cause, transcript.verdict.strict_success, -1, {}};
  for (size_t index = 0; index < transcript.utterances.size(); ++index) {
    const auto& [words, acts] = transcript.utterances[index];
    if (index % 2 == 0) {
      sample.turns.push_back({words, acts, "", "", ""});
    } else {
      sample.turns.back().system = words;
      sample.turns.back().system_act = acts;
    }
  }
  if (!sample.cause.empty()) sample.failed_turn = static_cast<int>(sample.turns.size()) - 1;
  return sample;
}

class Multiwoz final : public Experiment {
 public:
  explicit Multiwoz(const Settings& settings) : config_(Config::read(settings)) {}

  void prepare(Backend& backend, const Path& data) override {
    require(config_.recipe.bytes() <= backend.free_memory(),
            "training needs about {} MB and {} MB are free; lower learner.lanes or learner.horizon",
            config_.recipe.bytes() >> 20, backend.free_memory() >> 20);
    world_ = World::load(data);
    transcriber_.emplace(world_, data);
  }

  void run(Backend& backend, RunFolder& folder) override {
    const Simulator simulator(backend, world_);
    train(simulator, folder);
    double dialogues = 0;
    for (const Json& run : finished_) dialogues += run.at("dialogues").get<double>();
    const int64_t turns = config_.turns_after(config_.updates);
    Json strategies;
    Json samples;
    for (const Strategy& strategy : config_.strategies) {
      strategies[strategy.name] =
          summarise_runs(finished_, strategy.name, config_.users, config_.final_dialogues,
                         {"complete", "utterances", "unasked"});
      samples[strategy.name] = samples_of(simulator, folder.policies(strategy.name, config_.first_seed));
    }
    folder.finish({{"format", kMultiwozResultsFormat},
                   {"experiment", "multiwoz"},
                   {"version", version()},
                   {"simulator_version", kVersion},
                   {"data", world_.hash()},
                   {"faults", config_.recipe.rewards.convlab ? "convlab2" : "none"},
                   {"users", config_.users},
                   {"held_out", Words(config_.users.begin() + config_.trained_users, config_.users.end())},
                   {"seeds", config_.seeds},
                   {"turns", turns},
                   {"final_goals", config_.final_goals},
                   {"final_dialogues", config_.final_dialogues},
                   {"strategies", strategies},
                   {"rule", scores_by_user(config_, simulator.play(Script::kRule,
                                                                   config_.final_trial(config_.first_seed)))},
                   {"runs", finished_},
                   {"samples", samples},
                   {"timing",
                    {{"device", backend.description()},
                     {"seconds", seconds_},
                     {"dialogues_per_second", dialogues / seconds_},
                     {"turns_per_second", static_cast<double>(turns) * config_.runs() / seconds_}}}});
  }

  Forecast forecast(Backend& backend, const Path& data) override {
    prepare(backend, data);
    Meter meter(backend);
    const Simulator simulator(meter, world_);
    Trainer trainer(simulator, config_.recipe, config_.tempers, 0);
    if (config_.recipe.imitation_updates > 0) trainer.imitate();
    if (config_.updates > 0) trainer.reinforce(0);
    // A test has a tape of its own, and keeps a verdict for each dialogue on the host.
    const size_t tested = config_.users.size() * std::max(config_.test_dialogues, config_.final_dialogues);
    const size_t lanes = std::min<size_t>(tested, most_test_lanes(backend.device()));
    Tape tape(meter, trainer.network().dtype());
    tape.plan(Mode::kEvaluate, [&](Tape& step) {
      std::ignore =
          trainer.network().logits(step, step.make(static_cast<int64_t>(lanes), kPaddedFeatures).value());
    });
    const size_t device = meter.peak() + lanes * (sizeof(Lane) + sizeof(Turn) + sizeof(Verdict));
    const size_t saved = 5 * sizeof(float) * trainer.network().parameters().count();
    return {{{fmt::format("train {}, one at a time", counted(config_.runs(), "run")), StageState::kInFolder,
              device, saved + tested * sizeof(Verdict)}}};
  }

 private:
  [[nodiscard]] int runs_done() const { return static_cast<int>(finished_.size()); }

  void train(const Simulator& simulator, RunFolder& folder) {
    const InterruptGuard guard;
    Board& board = folder.track(
        {folder.path() / RunFolder::kBoard, "turns", "strategy", config_.seeds, config_.first_seed});
    std::optional<Run> run;
    if (std::filesystem::exists(folder.state_file())) restore(simulator, folder, run);
    const int64_t turns = config_.turns_after(config_.updates);
    const auto done = [&] { return runs_done() * turns + (run ? run->turns() : 0); };
    Progress progress("training", "turns", config_.runs() * turns, done());
    Stopwatch since_saved;
    while (runs_done() < config_.runs()) {
      const Stopwatch round;
      if (!run) run.emplace(simulator, config_, runs_done());
      const Json line = run->advance();
      seconds_ += round.seconds();
      folder.log(line);
      board.write_if_due();
      progress.set_note(fmt::format("success {:.1f}", line.at("success").front().get<double>()));
      if (run->finished()) {
        finished_.push_back(run->finish(folder.policies(run->strategy().name, run->seed())));
        run.reset();
      }
      progress.update(done());
      const bool stopping = InterruptGuard::requested();
      if (stopping || since_saved.seconds() >= config_.save_seconds) {
        save(folder, run);
        since_saved.restart();
      }
      if (stopping) throw Interrupted();
    }
  }

  /// For each user, the best policy's first success and its first failure from each cause.
  [[nodiscard]] std::vector<SampleDialogue> samples_of(const Simulator& simulator,
                                                       const Path& policies) const {
    const Network network = Network::load(simulator.backend(), policies / "best.safetensors");
    Trial trial = config_.final_trial(config_.first_seed);
    trial.dialogues = std::min(trial.dialogues, kSampledDialogues);
    ActionLog log;
    const Verdicts verdicts = play(simulator, network, trial, &log);
    std::vector<SampleDialogue> samples;
    for (int user = 0; user < std::ssize(verdicts); ++user) {
      uint32_t shown = 0;
      for (int index = 0; index < trial.dialogues; ++index) {
        const int kind = 1 + cause_of(verdicts[user][index], trial.users[user]);
        if (has_bit(shown, kind)) continue;
        shown |= bit(kind);
        const System system = recorded_system(world_.tables(), network.shape().encoding, log[user][index]);
        samples.push_back(
            sample_of(config_.users[user], transcriber_->transcript(trial, user, index, system)));
      }
    }
    return samples;
  }

  /// Of all that the resolved config does not hold.
  [[nodiscard]] std::string signature() const {
    return fmt::format("{}/{}/{}", kVersion, world_.hash(), sha256(bytes_of(std::span(config_.tempers))));
  }

  void save(RunFolder& folder, std::optional<Run>& run) const {
    TensorFile file;
    file.put_bytes("ledger.json", Json{{"finished_runs", finished_},
                                       {"training_seconds", seconds_},
                                       {"metrics_bytes", folder.flush_metrics()},
                                       {"environment", signature()},
                                       {"in_a_run", run.has_value()}}
                                      .dump());
    if (run) run->save(file);
    file.save(folder.state_file(), kStateKind, kStateFormat);
  }

  void restore(const Simulator& simulator, RunFolder& folder, std::optional<Run>& run) {
    const TensorFile file = TensorFile::load(folder.state_file(), kStateKind, kStateFormat);
    const Json ledger = parse_json(file.at("ledger.json").bytes, file.origin());
    require(ledger.at("environment") == signature(),
            "cannot resume {}: the data, the users or the simulator have changed since the run began",
            folder.path().string());
    finished_ = ledger.at("finished_runs");
    ledger.at("training_seconds").get_to(seconds_);
    folder.rewind_metrics(ledger.at("metrics_bytes").get<size_t>());
    if (ledger.at("in_a_run").get<bool>()) run.emplace(simulator, config_, runs_done()).restore(file);
  }

  Config config_;
  World world_;
  std::optional<Transcriber> transcriber_;
  Json finished_ = Json::array();
  double seconds_ = 0;  ///< Spent on training and its tests.
};

}  // namespace
}  // namespace throng::multidomain

namespace throng {

std::unique_ptr<Experiment> make_multiwoz(const Settings& config) {
  return std::make_unique<multidomain::Multiwoz>(config);
}

}  // namespace throng
