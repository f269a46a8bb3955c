#include "bench/training_baseline.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "bench/handover.hpp"
#include "bench/task_export.hpp"
#include "rl/policy_file.hpp"

namespace throng::bench {
namespace {

/// Weights and dialogues are handed over for this many runs. The baseline's other runs repeat their weights.
constexpr int kSampleRuns = 16;
constexpr int kSampleBatches = 4;

/// Plays the dialogues that the baseline must match. A row is the moves, -1 past the end, and the verdict.
void put_sample(TensorFile& file, const std::string& name, Environment& environment, Rollout job,
                std::span<const float> weights) {
  const TaskView& task = environment.task();
  Backend& backend = environment.backend();
  const Buffer<float> policies(backend, weights);
  const Buffer<Tally> tallies(backend, static_cast<size_t>(job.runs) * job.cast.size);
  const Buffer<Outcome> outcomes(backend, static_cast<size_t>(job.runs) * job.count);
  job.weights = policies.data();
  job.tallies = tallies.data();
  job.outcomes = outcomes.data();
  job.outcome_stride = job.count;
  environment.play(job);
  std::vector<int32_t> rows;
  for (const Outcome& outcome : outcomes.download()) {
    for (int turn = 0; turn < task.max_turns; ++turn)
      rows.push_back(turn < outcome.turns ? outcome.moves[turn] : -1);
    rows.push_back(outcome.ending == Ending::kSuccess ? 1 : 0);
  }
  put_integers(file, name + ".dialogues", {job.runs, job.count, task.max_turns + 1}, rows);
  file.put_floats(name + ".weights", {job.runs, policy_rows(task), kPolicyColumns}, weights);
}

void put_samples(TensorFile& file, Backend& backend, const FinishedTraining& training, const Cast& cast) {
  const MustConfig& config = training.config;
  std::vector<RunPlan> plans(std::min(config.runs(), kSampleRuns));
  std::vector<float> initial;
  std::vector<float> trained;
  const auto append = [](std::vector<float>& to, const std::vector<float>& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  for (int run = 0; run < std::ssize(plans); ++run) {
    plans[run].seed = config.seed_of(run);
    for (int user = 0; user < cast.size; ++user) plans[run].cumulative[user] = (user + 1.0F) / cast.size;
    const RandomKey key = RandomKey::from_seed(plans[run].seed).at(Stream::kWeights);
    append(initial, random_policy(training.task.tables, config.learner.hidden, key));
    append(trained, training.wave.population().weights_of(Population::Weights::kLatest, run));
  }
  Environment environment(backend, training.task, training.classifier);
  const Buffer<RunPlan> device_plans(backend, plans);
  Rollout job{.cast = cast,
              .runs = static_cast<int>(plans.size()),
              .plans = device_plans.data(),
              .stream = Stream::kTest,
              .count = kSampleBatches * config.learner.batch};
  job.chooser = Chooser::kSample;
  put_sample(file, "initial", environment, job, initial);
  job.chooser = Chooser::kGreedy;
  put_sample(file, "trained", environment, job, trained);
}

Json settings_of(const FinishedTraining& training) {
  const TaskShape& task = training.task.tables;
  const Learner& learner = training.config.learner;
  const double steps = 1.0 * training.config.rounds() * learner.epochs * learner.minibatches;
  return {{"search_slots", task.search_slots},
          {"request_slots", task.request_slots},
          {"booking_slots", task.booking_slots},
          {"tracked_width", task.tracked_width()},
          {"time_slot", task.time_slot},
          {"max_turns", task.max_turns},
          {"booking_rate", task.booking_rate},
          {"cached", training.config.classifier.cache_entries > 0},
          {"rounds", training.config.rounds()},
          {"batch", learner.batch},
          {"hidden", learner.hidden},
          {"epochs", learner.epochs},
          {"minibatches", learner.minibatches},
          {"learning_rate", learner.optimizer.learning_rate},
          {"anneal_per_step", learner.anneal ? 1 / steps : 0.0},
          {"max_gradient_norm", learner.optimizer.max_gradient_norm},
          {"discount", learner.objective.discount},
          {"gae_lambda", learner.objective.gae_lambda},
          {"clip", learner.objective.clip},
          {"entropy", learner.objective.entropy_weight},
          {"value_weight", learner.objective.value_weight},
          {"turns", training.wave.training_turns()},
          {"success", training.success}};
}

}  // namespace

TensorFile training_handover(Backend& backend, const FinishedTraining& training) {
  const MustConfig& config = training.config;
  require(config.learner.objective.algorithm == Algorithm::kPpo && !config.learner.optimizer.decays() &&
              !config.learner.shaped_reward,
          "the PyTorch baseline has only PPO with the plain reward and no weight decay");
  TensorFile file;
  file.tensors = training.classifier.tensors;
  file.metadata["settings"] = settings_of(training).dump();
  export_task(training.task.tables, file);
  const Cast cast = cast_of(training.task, config.users);
  put_integers(file, "users", {cast.size}, std::span(cast.users, cast.size));
  std::vector<int32_t> seeds(config.runs());
  std::iota(seeds.begin(), seeds.end(), static_cast<int32_t>(config.first_seed));
  put_integers(file, "seeds", {config.runs()}, seeds);
  put_samples(file, backend, training, cast);
  return file;
}

}  // namespace throng::bench
