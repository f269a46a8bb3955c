// The multi-domain simulator, the loss of its policy, and its whole training loop.
#include <algorithm>

#include "bench/cases.hpp"
#include "multidomain/trainer.hpp"
#include "rl/ops.hpp"

namespace throng::bench {
namespace {

namespace md = multidomain;

int count_of(const Sizes& sizes, const std::string& name, int most) {
  require(sizes[name] >= 1 && sizes[name] <= most, "{} must be from 1 to {}", name, most);
  return static_cast<int>(sizes[name]);
}

/// The verdicts of the rule system, turn by turn on the CPU: another path than the one that is timed.
std::vector<md::Verdict> stepwise_verdicts(const md::World& world, const md::Trial& trial, int count) {
  const auto cpu = make_backend(Device::kCpu);
  const md::Cast cast = md::cast_of(trial.users);
  std::vector<md::Lane> states(count);
  std::vector<md::Turn> turns(count);
  std::vector<md::Verdict> verdicts(count);
  const md::Lanes lanes{&world.tables(), &cast, trial.goals, {}, states.data(), count, count};
  md::Ops& ops = cpu->rl().multidomain();
  ops.start(lanes, trial.series, 0);
  for (int turn = 1; turn < md::kMaxExchanges; ++turn)
    ops.exchange({.lanes = lanes, .turns = turns.data(), .taught = true, .verdicts = verdicts.data()});
  return verdicts;
}

std::vector<Measurement> rule_system(const Context& context) {
  const md::World world = md::World::load(context.data);
  const md::Simulator simulator(context.backend, world);
  const md::Trial trial{
      {}, {md::Temper{}}, count_of(context.sizes, "dialogues", 1 << 26), RandomKey::from_seed(0)};
  const std::vector<md::Verdict> verdicts = simulator.play(md::Script::kRule, trial).front();
  const std::vector<md::Verdict> expected = stepwise_verdicts(world, trial, std::min(trial.dialogues, 20000));
  const auto differs = std::ranges::mismatch(expected, verdicts).in1;
  require(differs == expected.end(), "dialogue {} differs from the CPU's", differs - expected.begin());
  const md::Scores scores = md::Scores::of(verdicts);
  const Buffer<md::Verdict> out(context.backend, trial.dialogues);
  const md::ScriptedPlay job{simulator.tables(), trial.goals, {}, md::Script::kRule, trial.series, 0,
                             trial.dialogues,    out.data()};
  const Timing with_host =
      time_calls(context, [&] { std::ignore = md::Scores::of(simulator.play(job.script, trial)[0]); });
  return {{.check = fmt::format("{} verdicts equal the CPU's, played turn by turn; success {:.1f}, F1 {:.1f}",
                                expected.size(), scores.success, scores.f1),
           .timing = time_calls(context, [&] { simulator.ops().play(job); }),
           .work = static_cast<double>(trial.dialogues),
           .unit = "dialogues",
           .figures = {{"dialogues/s, with the host's averaging", trial.dialogues / with_host.seconds}}}};
}

/// Of one pass forwards through a network, for one turn.
double forward_flops(int hidden, int outputs) { return 2.0 * hidden * (md::kFeatures + hidden + outputs); }

std::vector<Measurement> training(const Context& context) {
  require(context.dtype == choose_dtype("auto", context.backend.device()),
          "this benchmark takes only --dtype auto");
  Settings config = Settings::parse("", "the benchmark");
  for (const char* key : {"lanes", "horizon", "minibatches", "epochs"})
    config.assign(fmt::format("learner.{}={}", key, context.sizes[key]));
  const md::Recipe recipe = md::Recipe::read(config);
  const md::World world = md::World::load(context.data);
  const md::Simulator simulator(context.backend, world);
  md::Trainer trainer(simulator, recipe, {md::Temper{}}, 0);
  trainer.begin_round(0, std::vector{1.0});
  const auto lessons =
      std::clamp<int64_t>(800000 / recipe.turns_per_update(), recipe.imitation_updates, 2000);
  for (int update = 0; update < lessons; ++update) trainer.imitate();
  const Timing timing = time_calls(context, [&] { trainer.reinforce(0.5); });
  std::ignore = trainer.tallies();
  const md::Scores scores = md::Scores::of(
      play(simulator, trainer.network(), {{}, {md::Temper{}}, 2000, RandomKey::from_seed(0)})[0]);
  require(scores.success >= 90 && scores.f1 >= 85,
          "the policy reaches only a success of {:.1f} and an F1 of {:.1f}", scores.success, scores.f1);
  const auto turns = static_cast<double>(recipe.turns_per_update());
  const double forward =
      forward_flops(recipe.network.hidden, md::kActions) + forward_flops(recipe.network.value_hidden, 1);
  const double first_layers = 2.0 * md::kFeatures * (recipe.network.hidden + recipe.network.value_hidden);
  return {
      {.check = fmt::format("the policy ends with success {:.1f} and F1 {:.1f}", scores.success, scores.f1),
       .timing = timing,
       .work = turns,
       .unit = "turns",
       .cost = {.flops = turns * (forward + recipe.epochs * (3 * forward - first_layers))},
       .baselines = script_baselines(context, "multiwoz_torch.py")}};
}

md::Turn random_turn(RandomKey key) {
  md::Turn turn{};
  for (int draw = 0; draw < 4; ++draw) turn.actions.set(key.at(draw).below(md::kActions));
  turn.decision.reward = key.at(4).uniform() - 0.5F;
  turn.ends = key.at(5).below(4) == 0;
  return turn;
}

/// Finite differences of sums over 209 actions need the plain objective; PPO's clipping has its own cases.
Trial::Forward prepare_loss(Trial& trial, const Sizes& sizes) {
  const int lanes = count_of(sizes, "lanes", 1 << 20);
  const int steps = count_of(sizes, "horizon", 256);
  const int64_t rows = int64_t{lanes} * steps;
  const RandomKey key = trial.key();
  std::vector<md::Turn> turns;
  for (int64_t row = 0; row < rows; ++row) turns.push_back(random_turn(key.at(row)));
  const md::Horizon horizon{{Algorithm::kReinforce, 0.9F, 0.95F, 0.2F, 0.3F, 0.5F},
                            lanes,
                            steps,
                            trial.upload(turns),
                            trial.random(1, rows + lanes, DType::kF32).row(0),
                            trial.upload(std::vector<Moments>(lanes)),
                            trial.upload(std::vector<BatchSummary>(1))};
  md::Ops& ops = trial.backend().rl().multidomain();
  ops.assign_credit(horizon);
  const Var logits = trial.input("the logits", rows, md::kPaddedActions, 4);
  const Var values = trial.input("the values", rows, md::kPaddedValues);
  const std::vector<float> shares(rows, 1.0F / static_cast<float>(rows));
  trial.backend().upload(const_cast<float*>(trial.loss_weights(rows)), shares.data(), rows * sizeof(float));
  float* const losses = trial.upload(std::vector<float>(rows));
  return [=, &ops](Tape& tape) {
    md::add_loss(tape, ops,
                 {.objective = horizon.objective,
                  .summary = horizon.summary,
                  .turns = horizon.turns,
                  .losses = losses},
                 logits, values);
    return Var(Tensor::of(losses, rows, 1));
  };
}

}  // namespace

OpCase multiwoz_loss_case() {
  return {"multiwoz_loss",
          "the multi-domain policy's loss over 209 independent actions, and its gradient",
          "lanes=65536,horizon=4",
          "lanes=1024",
          {"lanes=1,horizon=1", "lanes=3,horizon=5", "lanes=257,horizon=2"},
          prepare_loss,
          [](const Sizes& sizes, double element) {
            const auto rows = static_cast<double>(sizes["lanes"] * sizes["horizon"]);
            return Cost{0, rows * (2 * md::kActions * element + sizeof(md::Turn))};
          },
          [](const Context&) { return std::vector<Baseline>{}; }};
}

void add_multiwoz_benchmarks(std::vector<Benchmark>& list) {
  list.push_back({"multiwoz_rule",
                  "the multi-domain rule system against the agenda user, goals and evaluator included",
                  "dialogues=4194304", "dialogues=100000", rule_system});
  list.push_back({"multiwoz_ppo", "one PPO update of the multi-domain policy, its dialogues included",
                  "lanes=65536,horizon=4,minibatches=4,epochs=1", "lanes=4096", training});
}

}  // namespace throng::bench
