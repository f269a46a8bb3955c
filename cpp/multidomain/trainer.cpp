#include "multidomain/trainer.hpp"

#include <algorithm>

#include "nn/layers.hpp"

namespace throng::multidomain {
namespace {

float real(const Settings& settings, const char* key, double fallback, double least, double most) {
  return static_cast<float>(settings.number(key, fallback, {least, most}));
}

void read_learner(Recipe& recipe, const Settings& settings) {
  Objective& objective = recipe.objective;
  objective.algorithm = static_cast<Algorithm>(settings.choice("algorithm", {"ppo", "reinforce"}));
  const bool ppo = objective.algorithm == Algorithm::kPpo;
  recipe.network.hidden = settings.small_integer("hidden", 100, {1, NetworkShape::kWidest});
  recipe.network.value_hidden = settings.small_integer("value_hidden", 50, {1, NetworkShape::kWidest});
  recipe.lanes = settings.small_integer("lanes", ppo ? 4096 : 1024, {1, 1 << 20});
  recipe.horizon = settings.small_integer("horizon", ppo ? 4 : 16, {1, 256});
  recipe.learning_rate = real(settings, "learning_rate", ppo ? 2e-3 : 3e-3, 0, 10);
  recipe.anneal = settings.flag("anneal", true);
  recipe.max_gradient_norm = real(settings, "max_gradient_norm", 1, 1e-6, 1e9);
  objective.discount = real(settings, "discount", 0.99, 0, 1);
  objective.entropy_weight = real(settings, "entropy", 0.01, 0, 10);
  objective.value_weight = real(settings, "value_weight", 0.5, 0, 100);
  if (!ppo) return;
  objective.gae_lambda = real(settings, "gae_lambda", 0.8, 0, 1);
  objective.clip = real(settings, "clip", 0.2, 0.001, 1);
  recipe.epochs = settings.small_integer("epochs", 1, {1, 64});
  recipe.minibatches = settings.small_integer("minibatches", 4, {1, 256});
  if (recipe.turns_per_update() % recipe.minibatches != 0) {
    settings.reject("minibatches",
                    fmt::format("must divide lanes x horizon, which is {}", recipe.turns_per_update()));
  }
}

}  // namespace

Recipe Recipe::read(const Settings& config) {
  Recipe recipe;
  recipe.goals = goal_source(goal_source_names()[config.choice("goals", goal_source_names())]);
  const bool convlab = config.choice("faults", {"none", "convlab2"}) == 1;
  read_learner(recipe, config.section("learner"));
  const bool ppo = recipe.objective.algorithm == Algorithm::kPpo;
  const Settings imitation = config.section("imitation");
  recipe.imitation_updates = imitation.small_integer("updates", ppo ? 50 : 150, {0, 100000000});
  recipe.imitation_learning_rate = real(imitation, "learning_rate", 5e-3, 0, 10);
  if (convlab) {
    recipe.network.encoding = Encoding::kConvlab;
    recipe.greedy = recipe.rewards.convlab = true;
    return recipe;
  }
  const Settings reward = config.section("reward");
  recipe.rewards = {.success = real(reward, "success", 1, 0, 1000),
                    .strict = real(reward, "strict", 0.5, 0, 1000),
                    .turn = real(reward, "turn", 0.02, 0, 1000),
                    .unasked = real(reward, "unasked", 0.05, 0, 1000)};
  return recipe;
}

size_t Recipe::bytes() const {
  const size_t rows = turns_per_update() + lanes;
  const size_t activations = 6 * (network.hidden + network.value_hidden + kPaddedActions);
  return lanes * sizeof(Lane) + rows * (sizeof(Turn) + (kPaddedFeatures + activations) * sizeof(float));
}

void add_loss(Tape& tape, Ops& ops, Loss job, const Var& logits, const Var& values) {
  job.logits = logits.value();
  job.values = values.value();
  tape.write_gradient(logits, [&](const Tensor& logit_gradients) {
    tape.write_gradient(values, [&](const Tensor& value_gradients) {
      job.logit_gradients = logit_gradients;
      job.value_gradients = value_gradients;
      tape.submit([&](NnOps&) { ops.loss(job); });
    });
  });
}

Trainer::Trainer(const Simulator& simulator, const Recipe& recipe, const std::vector<Temper>& users,
                 uint64_t seed)
    : simulator_(simulator),
      recipe_(recipe),
      seed_(seed),
      cast_(cast_of(users)),
      network_(simulator.backend(), recipe.network),
      imitation_adam_(network_.parameters(), {.max_gradient_norm = recipe.max_gradient_norm},
                      recipe.imitation_learning_rate),
      adam_(network_.parameters(), {.max_gradient_norm = recipe.max_gradient_norm}, recipe.learning_rate),
      tape_(simulator.backend(), network_.dtype()),
      device_cast_(simulator.backend(), 1),
      states_(simulator.backend(), recipe.lanes),
      turns_(simulator.backend(), recipe.turns_per_update()),
      inputs_(simulator.backend(),
              (turns_.size() + recipe.lanes) * kPaddedFeatures * size_of(network_.dtype())),
      values_(simulator.backend(), turns_.size() + recipe.lanes),
      losses_(simulator.backend(), turns_.size()),
      moments_(simulator.backend(), recipe.lanes),
      summary_(simulator.backend(), 1),
      entropy_share_(simulator.backend(), 1),
      tallies_(simulator.backend(), users.size()),
      lanes_{simulator.tables(),
             device_cast_.data(),
             recipe.goals,
             recipe.network.encoding,
             states_.data(),
             recipe.lanes,
             0} {
  network_.initialize(series_of(seed, Stream::kWeights));
}

void Trainer::begin_round(int round, std::span<const double> shares) {
  std::ranges::copy(shares, cast_.shares);
  device_cast_.upload({&cast_, 1});
  tallies_.zero();
  simulator_.ops().start(lanes_, series_of(seed_, Stream::kTraining).at(round), 0);
}

void Trainer::imitate() {
  if (imitation_.empty()) imitation_ = record(true, imitation_adam_);
  for (const Graph& graph : imitation_) graph();
}

void Trainer::reinforce(double progress) {
  if (reinforcement_.empty()) reinforcement_ = record(false, adam_);
  const float left = recipe_.anneal ? static_cast<float>(1 - progress) : 1;
  adam_.set_learning_rate(recipe_.learning_rate * left);
  entropy_share_.upload({&left, 1});
  for (const Graph& graph : reinforcement_) graph();
}

std::vector<Tally> Trainer::tallies() const {
  std::ignore = imitation_adam_.checked_state();
  std::ignore = adam_.checked_state();
  return tallies_.download();
}

void Trainer::save(TensorFile& file) {
  file.tensors.merge(network_.parameters().weights().tensors);
  adam_.save(file);
}

void Trainer::restore(const TensorFile& file) {
  network_.parameters().load(file);
  adam_.load(file);
}

Tensor Trainer::inputs(int64_t first_row, int64_t rows) const {
  return Tensor::dense(inputs_.data(), network_.dtype(), std::ssize(values_), kPaddedFeatures)
      .slice_rows(first_row, rows);
}

void Trainer::collect(Tape& tape, bool taught) {
  Ops& ops = simulator_.ops();
  const int64_t lanes = recipe_.lanes;
  for (int step = 0; step <= recipe_.horizon; ++step) {
    const Tensor seen = inputs(step * lanes, lanes);
    tape.submit([&](NnOps&) { ops.observe(states_.data(), seen); });
    if (step == recipe_.horizon) break;
    Turn* const turns = turns_.data() + step * lanes;
    const Var logits = taught ? Var() : network_.logits(tape, seen);
    tape.submit([&](NnOps&) {
      if (!taught) ops.choose({logits.value(), states_.data(), turns, recipe_.greedy});
      ops.exchange({lanes_, turns, taught, recipe_.rewards, tallies_.data()});
    });
  }
  const int64_t rows = std::ssize(values_);
  const Var values = network_.values(tape, inputs(0, rows));
  tape.submit([&](NnOps& nn) {
    nn.assign(values.value().slice_cols(0, 1), Tensor::of(values_.data(), rows, 1), false, {});
    ops.assign_credit({recipe_.objective, recipe_.lanes, recipe_.horizon, turns_.data(), values_.data(),
                       moments_.data(), summary_.data()});
  });
}

// Lanes are independent and soon out of step, so a run of neighbouring turns is as good as a shuffled one.
void Trainer::fit(Tape& tape, int minibatch, bool imitates) {
  const int64_t rows = recipe_.turns_per_update() / recipe_.minibatches;
  const int64_t first = minibatch * rows;
  const Var logits = network_.logits(tape, inputs(first, rows));
  const Var values = network_.values(tape, inputs(first, rows));
  add_loss(tape, simulator_.ops(),
           {recipe_.objective, imitates, summary_.data(), turns_.data() + first, losses_.data() + first,
            entropy_share_.data()},
           logits, values);
}

std::vector<Graph> Trainer::record(bool imitates, Adam& adam) {
  std::vector<Graph> pass;
  for (int minibatch = 0; minibatch < recipe_.minibatches; ++minibatch) {
    pass.push_back(tape_.record(
        Mode::kTrain, [=, this](Tape& tape) { fit(tape, minibatch, imitates); }, [&adam] { adam.step(); }));
  }
  std::vector<Graph> graphs{
      tape_.record(Mode::kEvaluate, [=, this](Tape& tape) { collect(tape, imitates); })};
  for (int epoch = 0; epoch < recipe_.epochs; ++epoch) graphs.insert(graphs.end(), pass.begin(), pass.end());
  return graphs;
}

}  // namespace throng::multidomain
