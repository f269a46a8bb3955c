// The cases of the dialogue policy's fused gradient and of its optimiser, on random states.
#include "bench/cases.hpp"
#include "rl/ops.hpp"
#include "rl/update.hpp"

namespace throng::bench {
namespace {

constexpr int kMeanTurns = 4;
constexpr int kMeanFeatures = 20;

Step random_step(int rows, RandomKey key) {
  Step step{};
  const int action = key.at(0).below(kActions);
  // PPO's ratio lands well to either side of its clipping range, where rounding cannot change the branch.
  step.decision = {.log_probability = key.at(1).below(2) == 0 ? -3.5F : 0.5F,
                   .value = key.at(2).uniform(),
                   .reward = key.at(3).uniform() - 0.5F,
                   .advantage = 0,
                   .action = static_cast<uint8_t>(action),
                   .allowed = static_cast<uint8_t>(bit(action) | key.at(4).below(1 << kActions))};
  step.state.size = static_cast<uint16_t>(1 + key.at(5).below(2 * kMeanFeatures));
  for (int i = 0; i < step.state.size; ++i) {
    // Cubing makes a few rows common, as words are, and repeats some within a state.
    const float rank = key.at(6).at(i).uniform();
    const int row =
        kHiddenBiasRow + static_cast<int>(rank * rank * rank * static_cast<float>(rows - kHiddenBiasRow));
    step.state.features[i] = Feature::of(row, i % 5 == 4 ? 2 : 1);
  }
  return step;
}

template <class T>
T* zeros(Trial& trial, size_t count) {
  return trial.upload(std::vector<T>(count));
}

/// A batch with its credit assigned. The caller supplies the weights.
Update random_update(Trial& trial, const Sizes& sizes, Algorithm algorithm) {
  Update job;
  job.runs = static_cast<int>(sizes["runs"]);
  job.rows = kFirstInputRow + static_cast<int>(sizes["inputs"]);
  job.shards = static_cast<int>(sizes["shards"]);
  const auto capacity = static_cast<int>(sizes["episodes"]);
  require(job.runs > 0 && job.shards > 0 && capacity > 0 && job.rows <= 2048,
          "runs, episodes and shards must be positive, and inputs at most {}", 2048 - kFirstInputRow);
  job.objective = {algorithm, 0.9F, 0.95F, 0.2F, 0.05F, 0.5F};

  const RandomKey key = trial.key();
  std::vector<uint8_t> turns(static_cast<size_t>(job.runs) * capacity);
  std::vector<Step> steps(turns.size() * kMaxTurns);
  for (size_t episode = 0; episode < turns.size(); ++episode) {
    turns[episode] =
        static_cast<uint8_t>(episode == 0 ? kMaxTurns : key.at(episode).below(2 * kMeanTurns + 1));
    for (int turn = 0; turn < turns[episode]; ++turn)
      steps[episode * kMaxTurns + turn] = random_step(job.rows, key.at(episode).at(turn));
  }
  job.batch = {trial.upload(steps), trial.upload(turns), capacity};
  job.order = zeros<int32_t>(trial, steps.size());
  job.summaries = zeros<BatchSummary>(trial, job.runs);
  job.gradients = zeros<float>(trial, policy_size(job.rows) * job.runs * job.shards);
  job.losses = zeros<float>(trial, static_cast<size_t>(job.runs) * job.shards);
  job.rows_seen = zeros<uint8_t>(trial, static_cast<size_t>(job.runs) * job.rows);
  trial.backend().rl().assign_credit(job);
  return job;
}

OpCase policy_case(const std::string& name, const std::string& summary, decltype(OpCase::prepare) prepare) {
  return {name,
          summary,
          "runs=1024,episodes=64,inputs=831,shards=1",
          "runs=4",
          {"runs=1,episodes=1,inputs=1", "runs=3,episodes=9,inputs=37",
           "runs=2,episodes=131,inputs=300,shards=3"},
          std::move(prepare),
          {},
          // These have no counterpart in a library. The whole loop is what has a baseline.
          [](const Context&) { return std::vector<Baseline>{}; }};
}

OpCase gradient_case(const std::string& name, Algorithm algorithm) {
  return policy_case(name, "the dialogue policy's loss and gradient",
                     [algorithm](Trial& trial, const Sizes& sizes) -> Trial::Forward {
                       Update job = random_update(trial, sizes, algorithm);
                       const auto size = static_cast<int64_t>(policy_size(job.rows));
                       const int64_t parts = int64_t{job.runs} * job.shards;
                       const Var weights = trial.master("the weights", job.runs, size, 0.1F);
                       job.weights = weights.value().row(0);
                       // The operation takes no upstream gradient, so the objective is the plain sum of the
                       // losses.
                       const std::vector<float> ones(parts, 1.0F);
                       trial.backend().upload(const_cast<float*>(trial.loss_weights(parts)), ones.data(),
                                              parts * sizeof(float));
                       return [=](Tape& tape) {
                         tape.submit([&](NnOps&) {
                           tape.backend().zero(job.gradients, parts * size * sizeof(float));
                           tape.backend().rl().policy_gradient(job, 0);
                         });
                         tape.on_backward([=, &tape] {
                           const Tensor all = Tensor::of(job.gradients, job.runs, job.shards * size);
                           for (int shard = 0; shard < job.shards; ++shard)
                             tape.add_gradient(weights, all.slice_cols(shard * size, size));
                         });
                         return Var(Tensor::of(job.losses, parts, 1));
                       };
                     });
}

OpCase step_case(const std::string& name, const OptimizerSettings& optimizer) {
  return policy_case(name, "the dialogue policy's gradient, clipping and Adam",
                     [optimizer](Trial& trial, const Sizes& sizes) -> Trial::Forward {
                       Update job = random_update(trial, sizes, Algorithm::kReinforce);
                       const auto size = static_cast<int64_t>(policy_size(job.rows));
                       job.optimizer = optimizer;
                       job.weights = trial.random(job.runs, size, DType::kF32, 0.1F).row(0);
                       job.means = zeros<float>(trial, job.runs * size);
                       job.squares = zeros<float>(trial, job.runs * size);
                       job.states = zeros<OptimizerState>(trial, job.runs);
                       trial.watch("the weights", Tensor::of(job.weights, job.runs, size));
                       trial.watch("the first moments", Tensor::of(job.means, job.runs, size));
                       trial.watch("the second moments", Tensor::of(job.squares, job.runs, size));
                       return [=](Tape& tape) {
                         tape.submit([&](NnOps&) {
                           tape.backend().rl().policy_gradient(job, 0);
                           tape.backend().rl().policy_step(job, 0);
                         });
                         return Var();
                       };
                     });
}

}  // namespace

void add_policy_cases(std::vector<OpCase>& cases) {
  cases.push_back(gradient_case("policy_ppo", Algorithm::kPpo));
  cases.push_back(gradient_case("policy_reinforce", Algorithm::kReinforce));
  cases.push_back(gradient_case("policy_authors", Algorithm::kAuthors));
  cases.push_back(step_case("policy_step", {1e-3F, 0.1F, 0.1F, 0, 0}));
  cases.push_back(step_case("policy_step_decay", {1e-3F, 0, 5, 0.01F, 5e-5F}));
}

}  // namespace throng::bench
