#include "rl/population.hpp"

#include <omp.h>

#include <cstring>
#include <limits>

#include "bench/cases.hpp"
#include "rl/evaluation.hpp"
#include "rl/policy_file.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using Weights = std::vector<float>;

Cast everyone() { return cast_of(sample_task(), sample_task().users); }

struct Training {
  std::string learner;
  int rounds = 6;
  std::vector<uint64_t> seeds = {7};
  uint32_t cache_entries = 1 << 12;

  /// The last run's weights. The last round is one dialogue short.
  [[nodiscard]] Weights on(Backend& backend) const {
    Environment environment(backend, sample_task(), sample_classifier(), cache_entries);
    const Learner settings = Learner::read(Settings::parse(learner, "learner"));
    std::vector<RunPlan> plans;
    for (const uint64_t seed : seeds) plans.push_back({seed, {0.3F, 0.6F, 1}, 0.5F});
    Population population(
        environment,
        {everyone(), settings, static_cast<uint32_t>(rounds * settings.batch), static_cast<uint32_t>(rounds)},
        plans);
    for (int round = 1; round <= rounds; ++round)
      population.train_round(settings.batch - (round == rounds ? 1 : 0));
    return population.weights_of(Population::Weights::kLatest, static_cast<int>(seeds.size()) - 1);
  }
};

const std::vector<std::string> kLearners = {"algorithm = 'ppo'\nbatch = 33\nminibatches = 2",
                                            "algorithm = 'reinforce'\nbatch = 300",
                                            "algorithm = 'authors'\nbatch = 16"};

Weights initial_weights() {
  return random_policy(sample_task().tables, 50, RandomKey::from_seed(7).at(Stream::kWeights));
}

Weights change_from_start(Weights weights) {
  const Weights start = initial_weights();
  for (size_t i = 0; i < weights.size(); ++i) weights[i] -= start[i];
  return weights;
}

TEST(Population, ARunDependsOnItsOwnSeedAlone) {
  for (const std::string& learner : kLearners) {
    omp_set_num_threads(1);
    const Weights alone = Training{learner}.on(cpu_backend());
    EXPECT_NE(alone, initial_weights());
    omp_set_num_threads(3);
    EXPECT_EQ((Training{learner, 6, {1, 2, 7}}.on(cpu_backend())), alone) << learner;
    EXPECT_NE((Training{learner, 6, {8}}.on(cpu_backend())), alone);
  }
}

TEST(Population, TheCacheChangesNothingWhetherOffOrFull) {
  const Weights cached = Training{kLearners[0]}.on(cpu_backend());
  for (const uint32_t entries : {0, 4})
    EXPECT_EQ((Training{kLearners[0], 6, {7}, entries}.on(cpu_backend())), cached);
}

TEST(Population, ReplayRebuildsTheStatesThatWerePlayed) {
  // The first step draws a store's whole contents, so it equals a step without replay but for the order of
  // sums.
  const std::string authors = "algorithm = 'authors'\nreward = 'shaped'\npenalty = 0\nreplay = ";
  const auto one_step = [](const std::string& learner) {
    Environment environment(cpu_backend(), sample_task(), sample_classifier());
    Population population(environment,
                          {everyone(), Learner::read(Settings::parse(learner, "learner")), 64, 1},
                          std::vector<RunPlan>{{7, {0.3F, 0.6F, 1}, 0.5F}});
    population.train_round(64);
    return population.optimizer_states()[0];
  };
  const OptimizerState direct = one_step(authors + "'none'");
  const OptimizerState replayed = one_step(authors + "'shared'");
  EXPECT_EQ(replayed.adam.steps, 1);
  EXPECT_NEAR(replayed.loss, direct.loss, 1e-5);
  EXPECT_NEAR(replayed.adam.gradient_norm, direct.adam.gradient_norm, 1e-5);
  EXPECT_EQ(one_step(authors + "'per_user'").adam.steps, 0);
}

TEST(Population, AGradientThatIsNotFiniteIsFlaggedAndNotApplied) {
  Environment environment(cpu_backend(), sample_task(), sample_classifier());
  Learner learner = Learner::read(Settings::parse("batch = 8", "learner"));
  learner.objective.value_weight = std::numeric_limits<float>::quiet_NaN();
  Population population(environment, {everyone(), learner, 8, 1}, std::vector<RunPlan>{{7}});
  population.train_round(8);
  EXPECT_EQ(population.optimizer_states()[0].adam.refused, learner.epochs);
  EXPECT_EQ(population.weights_of(Population::Weights::kLatest, 0), initial_weights());
}

TEST(Population, CudaTrainsAsTheCpuDoesAndRepeatsItself) {
  SKIP_WITHOUT_CUDA();
  for (const std::string& learner : kLearners) {
    const Weights alone = Training{learner, 4}.on(*cuda_backend());
    // Adam turns the rounding of a gradient that is nearly zero into a whole step, in a few weights.
    EXPECT_LT(bench::relative_error(change_from_start(alone),
                                    change_from_start(Training{learner, 4}.on(cpu_backend()))),
              0.02)
        << learner;
    EXPECT_EQ((Training{learner, 4, {1, 7}}.on(*cuda_backend())), alone) << learner;
  }
}

TEST(Population, CudaPlaysTheSameDialoguesAsTheCpu) {
  SKIP_WITHOUT_CUDA();
  const TestedPolicy half_trained{Chooser::kGreedy, Training{kLearners[0]}.on(cpu_backend())};
  Environment host(cpu_backend(), sample_task(), sample_classifier());
  const auto expect_same = [&](Environment& device, const TestedPolicy& policy, int dialogues) {
    const Trial trial{everyone(), dialogues, 3, true};
    const Evaluation expected = evaluate(host, policy, trial);
    const Evaluation found = evaluate(device, policy, trial);
    ASSERT_EQ(found.outcomes.size(), 3U * dialogues);
    EXPECT_EQ(bytes_of(std::span(found.outcomes)), bytes_of(std::span(expected.outcomes)));
    EXPECT_EQ(found.scores[2].strict_success, expected.scores[2].strict_success);
  };
  Environment cached(*cuda_backend(), sample_task(), sample_classifier(), 1 << 12);
  for (const TestedPolicy& policy :
       {half_trained, TestedPolicy{Chooser::kRule}, TestedPolicy{Chooser::kRandom}})
    expect_same(cached, policy, 333);
  for (const uint32_t entries : {0, 4}) {
    Environment uncached(*cuda_backend(), sample_task(), sample_classifier(), entries);
    expect_same(uncached, half_trained, 11);
  }
}

TEST(PolicyFile, KeepsEveryWeightAndRefusesAnotherTasks) {
  const TempFolder folder;
  const Weights weights = Training{kLearners[0]}.on(cpu_backend());
  save_policy(folder / "policy", sample_task(), 50, weights);
  EXPECT_EQ(load_policy(folder / "policy", sample_task()), weights);
  const int width = sample_task().tables.state_width();
  EXPECT_FAILS_WITH(load_policy(folder / "policy",
                                EditedTask().replace("users/casual.toml", "cheers", "cheers mate").load()),
                    fmt::format("[50, {}], and [50, {}] is needed", width, width + 1));
  EXPECT_FAILS_WITH(
      load_policy(folder / "policy", EditedTask().replace("users/casual.toml", "cheers", "ciao").load()),
      "other slots or words");
}

}  // namespace
}  // namespace throng::testing
