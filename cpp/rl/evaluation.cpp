#include "rl/evaluation.hpp"

#include "rl/policy_file.hpp"
#include "rl/population.hpp"

namespace throng {

TestedPolicy TestedPolicy::named(const std::string& name, const Task& task) {
  if (name == "rule") return {Chooser::kRule};
  if (name == "random") return {Chooser::kRandom};
  return {Chooser::kGreedy, load_policy(name, task)};
}

Evaluation evaluate(Environment& environment, const TestedPolicy& policy, const Trial& trial) {
  Backend& backend = environment.backend();
  const int count = trial.dialogues * trial.cast.size;
  const Buffer<RunPlan> plans(backend, std::vector{RunPlan{.seed = trial.seed}});
  const Buffer<float> weights(backend, policy.weights);
  const Buffer<Outcome> outcomes(backend, trial.keep_outcomes ? count : 0);
  const Buffer<Replies> replies(backend,
                                has_networks(environment.book().task(), trial.cast) ? outcomes.size() : 0);
  Rollout job;
  job.cast = trial.cast;
  job.runs = 1;
  job.plans = plans.data();
  job.weights = policy.weights.empty() ? nullptr : weights.data();
  job.chooser = policy.chooser;
  job.stream = Stream::kFinalTest;
  job.outcomes = trial.keep_outcomes ? outcomes.data() : nullptr;
  job.replies = replies.size() > 0 ? replies.data() : nullptr;
  const std::vector<Tally> tallies = play_test(environment, job, trial.dialogues, policy.play);

  Evaluation evaluation{trial, policy.chooser == Chooser::kRule, {}, outcomes.download(), replies.download()};
  for (const Tally& tally : tallies) evaluation.scores.push_back(Score::of(tally));
  return evaluation;
}

}  // namespace throng
