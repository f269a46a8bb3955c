#include "experiments/paper/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "experiments/board.hpp"
#include "experiments/interrupt.hpp"

namespace throng::paper {
namespace {

bool sequential(const Training& training) { return training.system.kind == Strategy::Kind::kSequential; }
/// At least one, so that asking for none does not make another stage.
int cached_policies(const Config& config) { return std::max(config.policies, 1); }

/// Runs are numbered by training, then by seed.
std::vector<RunSpec> specs_of(const Config& config, std::span<const Training> trainings, const Words& cast) {
  std::vector<RunSpec> specs;
  for (const Training& training : trainings) {
    Strategy strategy{training.system.name, training.system.kind, {}};
    for (const std::string& user : training.system.users) strategy.users.push_back(position_of(cast, user));
    for (int seed = 0; seed < config.seeds; ++seed)
      specs.push_back({strategy, training.bandit, config.first_seed + seed, training.shaped, false});
  }
  return specs;
}

/// A system for each of the training's stages, and room for all that is to be measured.
StageOutput blank_output(const Config& config, const Course& course, const Training& training) {
  const Words& users = training.system.users;
  StageOutput output;
  for (int met = sequential(training) ? 1 : static_cast<int>(users.size()); met <= std::ssize(users); ++met) {
    System& system = output.systems.emplace_back();
    system.users.assign(users.begin(), users.begin() + met);
    system.runs.resize(config.seeds);
    output.policies.emplace_back(config.seeds);
  }
  System& whole = output.systems.back();
  whole.warm_up = Strategy::is_bandit(training.system.kind) ? static_cast<int>(training.bandit.warm_up) : 0;
  whole.test_dialogues = course.schedule.test_dialogues;
  for (Run& run : whole.runs) run.successes = run.trained = std::vector<std::vector<int>>(users.size());
  return output;
}

/// Notes a wave's curves and kept policies as it trains.
class Recorder {
 public:
  Recorder(const Wave& wave, int seeds, std::vector<StageOutput>& outputs)
      : wave_(wave), seeds_(seeds), outputs_(outputs), stages_done_(wave.size()) {}

  void note(const TestRecord& record) {
    const int seed = record.run % seeds_;
    System& system = outputs_[record.run / seeds_].systems.back();
    if (seed == 0) system.tests_at.push_back(wave_.dialogues_played());
    Run& run = system.runs[seed];
    const std::vector<int>& users = wave_.spec(record.run).strategy.users;
    for (size_t user = 0; user < users.size(); ++user) {
      run.successes[user].push_back(static_cast<int>(record.tested[users[user]].successes));
      run.trained[user].push_back(static_cast<int>(record.trained[users[user]].dialogues));
    }
    if (record.verdict.moved_on || wave_.finished()) close_stage(record.run);
    if (wave_.finished()) run.converged_at = time_to_converge(system.tests_at, mean_curve(system, run));
  }

 private:
  void close_stage(int run) {
    StageOutput& output = outputs_[run / seeds_];
    const int stage = stages_done_[run]++;
    Run& result = output.systems.at(stage).runs[run % seeds_];
    result.seed = wave_.spec(run).seed;
    result.best_at = static_cast<int>(wave_.curriculum(run).best_at());
    output.policies[stage][run % seeds_] = wave_.population().weights_of(Population::Weights::kKept, run);
  }

  const Wave& wave_;
  int seeds_;
  std::vector<StageOutput>& outputs_;
  std::vector<int> stages_done_;  ///< [run]
};

Board board_of(const Config& config, const Training& training, const Path& boards) {
  return Board(
      {boards / training.learner / training.system.name, "dialogues", "", config.seeds, config.first_seed});
}

void show_test(Board& board, const Config& config, const System& system, size_t test) {
  for (int seed = 0; seed < config.seeds; ++seed) {
    Json line = {{"seed", config.first_seed + seed}, {"dialogues", system.tests_at[test]}};
    for (size_t user = 0; user < system.users.size(); ++user) {
      line["success"][system.users[user]] =
          100.0 * system.runs[seed].successes[user][test] / system.test_dialogues;
      line["trained_with"][system.users[user]] = system.runs[seed].trained[user][test];
    }
    board.add(line);
  }
}

void run_wave(Testbed& testbed, const Course& course, std::span<const Training> trainings,
              std::vector<StageOutput>& outputs, const Path& boards) {
  const Words users = users_of(trainings);
  Wave wave(testbed.environment(), testbed.cast(users), course.schedule,
            specs_of(testbed.config(), trainings, users));
  Recorder recorder(wave, testbed.config().seeds, outputs);
  const Wave::Observer observer = [&](const TestRecord& record) { recorder.note(record); };
  const std::string label =
      trainings.size() == 1 ? fmt::format("{} ({})", trainings.front().system.name, trainings.front().learner)
                            : fmt::format("{} systems ({})", trainings.size(), course.name);
  Progress progress("training " + label, "dialogues", int64_t{wave.size()} * course.schedule.dialogues);
  std::vector<Board> shown;
  for (const Training& training : trainings) shown.push_back(board_of(testbed.config(), training, boards));
  while (!wave.finished()) {
    if (InterruptGuard::requested()) throw Interrupted();
    const bool tested = wave.advance(observer);
    if (tested) progress.set_note(wave.note());
    for (size_t i = 0; i < shown.size(); ++i) {
      const System& system = outputs[i].systems.back();
      if (tested) show_test(shown[i], testbed.config(), system, system.tests_at.size() - 1);
      shown[i].write_if_due();
    }
    progress.update(int64_t{wave.size()} * wave.dialogues_played());
  }
}

}  // namespace

std::string Training::recipe(const Testbed& testbed, const Course& course) const {
  std::string text = fmt::format(
      "training {} {} {} {} {}\n{}{}", index_of(system.kind), join(system.users, "+"), system.sampled, shaped,
      cached_policies(testbed.config()), course.signature, testbed.final_test_signature());
  if (Strategy::is_bandit(system.kind))
    text += fmt::format("\n{} {} {} {}", bandit.warm_up, bandit.tau, bandit.exploration, bandit.reset_every);
  return text;
}

void Training::label(StageOutput& output) const {
  for (System& part : output.systems) {
    part.name = sequential(*this) ? fmt::format("{}_{}", system.name, part.users.size()) : system.name;
    part.learner = learner;
  }
}

Words users_of(std::span<const Training> trainings) {
  Words users;
  std::ranges::copy_if(kRoles, std::back_inserter(users), [&](const char* role) {
    return std::ranges::any_of(trainings, [&](const Training& training) {
      return std::ranges::count(training.system.users, role) > 0;
    });
  });
  return users;
}

void show_curves(const Config& config, const Training& training, const StageOutput& output,
                 const Path& boards) {
  Board board = board_of(config, training, boards);
  const System& system = output.systems.back();
  for (size_t test = 0; test < system.tests_at.size(); ++test) show_test(board, config, system, test);
  board.write();
}

std::vector<StageOutput> train(Testbed& testbed, const Course& course, std::span<const Training> trainings,
                               const Path& boards) {
  std::vector<StageOutput> outputs;
  for (const Training& training : trainings)
    outputs.push_back(blank_output(testbed.config(), course, training));
  run_wave(testbed, course, trainings, outputs, boards);

  std::vector<Entrant> entrants;
  for (StageOutput& output : outputs) {
    for (size_t system = 0; system < output.systems.size(); ++system) {
      for (int seed = 0; seed < testbed.config().seeds; ++seed)
        entrants.push_back({&output.systems[system].runs[seed], output.policies[system][seed]});
    }
  }
  testbed.final_test(Chooser::kGreedy, entrants);
  for (size_t i = 0; i < outputs.size(); ++i) {
    StageOutput& output = outputs[i];
    if (trainings[i].system.sampled)
      output.systems.back().samples = testbed.samples({Chooser::kGreedy, output.policies.back().front()});
    for (std::vector<Policy>& policies : output.policies) policies.resize(cached_policies(testbed.config()));
  }
  return outputs;
}

}  // namespace throng::paper
