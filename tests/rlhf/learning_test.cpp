#include <csignal>
#include <nlohmann/json.hpp>
#include <numeric>

#include "experiments/interrupt.hpp"
#include "experiments/rlhf/pair_course.hpp"
#include "experiments/rlhf/prompts.hpp"
#include "support/support.hpp"

namespace throng::rlhf {
namespace {

using testing::cpu_backend;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using testing::TempFolder;

// The made-up task: a reply's true reward is the share of its tokens that are `kGood`.
constexpr int32_t kStop = 0;
constexpr int32_t kGood = 1;
constexpr int kTokens = 6;
constexpr int kLongest = 5;

/// Its config asks for dropout.
Gpt2Weights small_model(uint64_t seed, int width = 16) {
  return Gpt2Weights::random({.vocabulary = kTokens,
                              .positions = 32,
                              .width = width,
                              .layers = 1,
                              .heads = 1,
                              .inner = 2 * width,
                              .end_token = kStop},
                             seed);
}

Gpt2Weights with_head(Gpt2Weights weights) {
  add_scalar_head(weights, 3);
  return weights;
}

double true_reward(TokenSpan reply) {
  return static_cast<double>(std::ranges::count(reply, kGood)) / kLongest;
}

Tokens random_words(RandomKey key, int count) {
  Tokens words(count);
  for (int i = 0; i < count; ++i) words[i] = 1 + key.at(i).below(kTokens - 1);
  return words;
}

/// Each has two turns.
std::vector<Conversation> conversations(int count, uint64_t seed) {
  std::vector<Conversation> all(count);
  for (int i = 0; i < count; ++i)
    all[i] = {random_words(RandomKey::from_seed(seed).at(i), 8), {{2, 4}, {6, 8}}};
  return all;
}

std::vector<PairGroup> preferences(int groups) {
  std::vector<PairGroup> all(groups);
  for (int group = 0; group < groups; ++group) {
    for (int draw = 0; all[group].size() < 4; ++draw) {
      const RandomKey key = RandomKey::from_seed(group).at(draw);
      const auto reply = [&](int side) {
        Tokens words = random_words(key.at(side), key.at(side + 2).below(kLongest + 1));
        if (words.size() < kLongest) words.push_back(kStop);
        return words;
      };
      const Pair pair{random_words(key.at(4), draw % 2 == 0 ? 2 : 6), reply(0), reply(1)};
      if (true_reward(pair.chosen) > true_reward(pair.rejected)) all[group].push_back(pair);
    }
  }
  return all;
}

const BpeTokenizer& any_tokenizer() {
  static const BpeTokenizer tokenizer = BpeTokenizer::learn({}, 257);
  return tokenizer;
}

struct Trained {
  Json results;
  Gpt2Weights weights;
  std::string metrics;
};

Trained train(Course& course, const Timetable& timetable, const Path& out) {
  RunFolder folder(out, "", true);
  Json results = follow(course, timetable, any_tokenizer(), folder, "test");
  return {results, Gpt2Weights::load(folder.checkpoint("last")), read_bytes(folder.metrics_file())};
}

Trained train_on_pairs(const Gpt2Weights& start, const PairSettings& settings, const Path& out) {
  static const std::vector<PairGroup> groups = preferences(200);
  const Timetable timetable{.epochs = 4, .batch = 4, .learning_rate = 0.005};
  PairCourse course(cpu_backend(), DType::kF32, start, groups, 0.1, settings, timetable, {});
  return train(course, timetable, out);
}

const Trained& reward_model() {
  static const Trained trained = train_on_pairs(with_head(small_model(0)), {}, TempFolder() / "reward");
  return trained;
}

PpoSettings ppo_settings() { return {.passes = 2, .max_new = kLongest, .stop_token = kStop}; }

struct Ppo {
  explicit Ppo(const Gpt2Weights& start, const Gpt2Weights& judge,
               const PpoSettings& settings = ppo_settings(), Backend& backend = cpu_backend(),
               DType dtype = DType::kF32)
      : generator(backend, start.config, {.dtype = dtype, .seats = 16}),
        learner(backend, dtype, generator, start, judge, settings) {}

  Generator generator;
  PpoLearner learner;
};

double mean_true_reward(const Gpt2Weights& policy) {
  const std::vector<Conversation> unseen = conversations(200, 99);
  Ppo ppo(policy, with_head(policy));
  const Rollouts rollouts = ppo.learner.sample(batches_of(unseen, 400, 32).front(), {});
  double sum = 0;
  for (const Tokens& reply : rollouts.replies) sum += true_reward(reply);
  return sum / 400;
}

Trained train_by_ppo(const Path& out, uint64_t seed, const CollapseLimits& limits = {100, 0, 1},
                     const PpoSettings& settings = ppo_settings()) {
  const Gpt2Weights start = small_model(seed);
  Ppo ppo(start, reward_model().weights, settings);
  const std::vector<Conversation> held_out = conversations(32, 1);
  RecordedPrompts supply(conversations(160, 2), 16, 32, {});
  PpoCourse course(ppo.learner, start.config, supply, batches_of(held_out, 16, 32), limits,
                   RandomKey::from_seed(seed));
  return train(course, {.epochs = 2, .learning_rate = 0.01, .log_every = 3}, out);
}

/// Stops after every step, and goes on with new objects.
Trained in_single_steps(const std::function<Trained()>& run) {
  std::optional<Trained> trained;
  while (!trained) {
    const InterruptGuard guard;
    std::raise(SIGINT);
    try {
      trained = run();
    } catch (const Interrupted&) {
      continue;
    }
  }
  const InterruptGuard clears_the_request;
  return *trained;
}

void expect_same(const Trained& a, const Trained& b) {
  EXPECT_EQ(a.results, b.results);
  EXPECT_EQ(a.metrics, b.metrics);
  for (const auto& [name, tensor] : a.weights.file.tensors)
    EXPECT_TRUE(tensor.bytes == b.weights.file.at(name).bytes) << name;
}

TEST(ReplyBatch, ComputesADialoguesContextOnce) {
  const Tokens first = {1, 2};
  const Tokens second = {1, 2, 3, 4, 5};
  const Tokens stranger = {1, 5};
  const Tokens gold = {3, 4};
  const Tokens other = {3, 0};
  const ReplyBatch batch(
      std::vector<Exchange>{{second, other}, {first, gold}, {stranger, gold}, {first, other}, {first, gold}});
  EXPECT_THAT(batch.packed.tokens, ElementsAre(1, 2, 3, 0, 4, 5, 3, 0, 1, 5, 3, 4));
  EXPECT_THAT(batch.packed.roots, ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8));
  EXPECT_THAT(batch.packed.sources, ElementsAre(5, 6, 1, 2, 9, 10, 1, 2, 1, 2));
  EXPECT_THAT(batch.last_rows, ElementsAre(7, 4, 11, 3, 4));
  EXPECT_FAILS_WITH(ReplyBatch(std::vector<Exchange>{{first, {}}}), "need a token each");
}

TEST(RewardNoise, HasItsDistribution) {
  constexpr int kDraws = 20000;
  const auto moments = [](Noise noise) {
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kDraws; ++i) {
      const double draw = draw_noise(noise, RandomKey::from_seed(i));
      sum += draw;
      squares += draw * draw;
    }
    return std::vector<float>{static_cast<float>(sum / kDraws),
                              static_cast<float>(squares / kDraws - std::pow(sum / kDraws, 2))};
  };
  EXPECT_THAT(moments(Noise::kNone), ElementsAre(0, 0));
  EXPECT_THAT(moments(Noise::kGaussian), Pointwise(FloatNear(0.03), {0.0F, 1.0F}));
  EXPECT_THAT(moments(Noise::kGumbel), Pointwise(FloatNear(0.05), {0.5772F, 1.6449F}));
}

TEST(RewardModel, RanksHeldOutPairs) {
  EXPECT_GT(reward_model().results.at("best").at("validation_accuracy"), 90);
  EXPECT_FLOAT_EQ(reward_model().weights.config.residual_dropout, 0.1F);
}

TEST(RewardModel, ResumesExactlyWithNoise) {
  const TempFolder folder;
  const std::vector<PairGroup> groups = preferences(10);
  const Timetable timetable{.epochs = 2, .batch = 2, .learning_rate = 0.005, .log_every = 3};
  const auto run = [&](const char* name, Noise noise) {
    PairCourse course(cpu_backend(), DType::kF32, with_head(small_model(0)), groups, 0.1,
                      {.noise = noise, .noise_scale = 1}, timetable, {});
    return train(course, timetable, folder / name);
  };
  const Trained whole = run("whole", Noise::kGumbel);
  expect_same(whole, in_single_steps([&] { return run("broken", Noise::kGumbel); }));
  const Trained quiet = run("quiet", Noise::kNone);
  EXPECT_EQ(whole.results.at("first"), quiet.results.at("first"));
  EXPECT_NE(whole.results.at("last"), quiet.results.at("last"));
}

TEST(DirectOptimisation, RaisesAKnownReward) {
  const TempFolder folder;
  const double before = mean_true_reward(small_model(0));
  EXPECT_LT(before, 0.2);
  const Trained dpo = train_on_pairs(small_model(0), {PairObjective::kDpo, 0.5F}, folder / "dpo");
  EXPECT_NEAR(dpo.results.at("first").at("validation_loss"), std::log(2), 1e-6);
  EXPECT_GT(mean_true_reward(dpo.weights), before + 0.3);
  const Trained ipo = train_on_pairs(small_model(0), {PairObjective::kIpo, 0.25F}, folder / "ipo");
  EXPECT_NEAR(ipo.results.at("first").at("validation_loss"), 4, 1e-6);
  EXPECT_GT(mean_true_reward(ipo.weights), before + 0.3);
}

TEST(TokenPpo, RaisesAKnownRewardFromEveryStart) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const TempFolder folder;
    const Trained trained = train_by_ppo(folder / "ppo", seed);
    EXPECT_GT(mean_true_reward(trained.weights), mean_true_reward(small_model(seed)) + 0.3);
    EXPECT_NEAR(trained.results.at("first").at("validation_reward"), 0, 1e-5);
    EXPECT_GT(trained.results.at("last").at("validation_reward"), 1);
    EXPECT_GT(trained.results.at("last").at("validation_kl"), 0);
    EXPECT_TRUE(exists(folder / "ppo/checkpoints/best/model.safetensors"));
  }
}

TEST(TokenPpo, AHeavyPenaltyKeepsThePolicyNearItsStart) {
  const TempFolder folder;
  PpoSettings heavy = ppo_settings();
  heavy.kl_weight = 5;
  const double held = train_by_ppo(folder / "held", 0, {100, 0, 1}, heavy).results["last"]["validation_kl"];
  const double free = train_by_ppo(folder / "free", 0).results["last"]["validation_kl"];
  EXPECT_LT(held, free / 5);
}

TEST(TokenPpo, ResumesExactly) {
  const TempFolder folder;
  const Trained whole = train_by_ppo(folder / "whole", 0);
  expect_same(whole, in_single_steps([&] { return train_by_ppo(folder / "broken", 0); }));
}

TEST(TokenPpo, StopsOnCollapse) {
  const TempFolder folder;
  const Json alike = train_by_ppo(folder / "alike", 0, {100, 70, 3}).results;
  EXPECT_THAT(alike.value("stopped", ""), HasSubstr("of its replies distinct"));
  EXPECT_LT(alike.at("steps"), 40);
  const Trained strayed = train_by_ppo(folder / "strayed", 0, {1, 0, 3});
  EXPECT_THAT(strayed.results.value("stopped", ""), HasSubstr("KL divergence"));
  expect_same(strayed, in_single_steps([&] { return train_by_ppo(folder / "broken", 0, {1, 0, 3}); }));
}

TEST(TokenPpo, TheRewardReachesTheLastRealToken) {
  const Gpt2Weights start = small_model(0);
  PpoSettings settings = ppo_settings();
  settings.objective.gae_lambda = 0.5F;
  Ppo ppo(start, reward_model().weights, settings);
  const Tokens prompt = {2, kStop};
  const Rollouts rollouts{{prompt, prompt, prompt}, {{3, kGood, kStop}, {kGood, 2, 3, 4, kGood}, {kStop}}};
  const std::vector<float> outputs = ppo.learner.appraise(rollouts).outputs;
  const std::vector<Decision> decisions = ppo.learner.decisions();
  size_t at = 0;
  for (size_t reply = 0; reply < 3; ++reply) {
    const Rollouts alone{{prompt}, {rollouts.replies[reply]}};
    EXPECT_NEAR(ppo.learner.appraise(alone).outputs[0], outputs[reply], 1e-5);
    EXPECT_NE(outputs[reply], 0);
    // The values are zero, so an advantage is the reward, halved for each token between.
    for (int left = static_cast<int>(rollouts.replies[reply].size()) - 1; left >= 0; --left, ++at) {
      EXPECT_EQ(decisions.at(at).reward, left == 0 ? outputs[reply] : 0);
      EXPECT_FLOAT_EQ(decisions.at(at).advantage, std::ldexp(outputs[reply], -left));
    }
  }
  EXPECT_EQ(at, decisions.size());
}

TEST(TokenPpo, RefusesARewardModelThatDoesNotFit) {
  EXPECT_FAILS_WITH(Ppo(small_model(0), small_model(0)), "has no score.weight");
  Gpt2Weights wider = with_head(small_model(0));
  wider.resize_vocabulary(9, 0);
  EXPECT_FAILS_WITH(Ppo(small_model(0), wider), "has 9 tokens and 32 positions, and the policy has 6");
}

/// The ratio is taken both to the generator's probabilities and, on a second pass, to the learner's own.
void check_first_update(Backend& backend, DType dtype, float tolerance) {
  Gpt2Weights start = small_model(0, 64);
  std::vector<float> table = start.file.floats("transformer.wte.weight", {kTokens, 64});
  for (float& weight : table) weight *= 4;
  start.file.put_floats("transformer.wte.weight", {kTokens, 64}, table);
  Ppo ppo(start, with_head(start), ppo_settings(), backend, dtype);
  const std::vector<Conversation> heard = conversations(3, 0);
  const std::vector<TokenSpan> prompts = batches_of(heard, 6, 32).front();
  const Rollouts rollouts = ppo.learner.sample(prompts, {});
  EXPECT_THAT(ppo.learner.learn(rollouts, 0).divergences, ::testing::Each(FloatNear(0, tolerance)));
  EXPECT_EQ(ppo.learner.figures().ratio_gap, 0);
  std::vector<float> own;
  for (const Decision& decision : ppo.learner.decisions()) own.push_back(decision.log_probability);
  EXPECT_THAT(own, Pointwise(FloatNear(tolerance), rollouts.log_probs));

  ppo.learner.learn(rollouts, 0.01F);
  EXPECT_GT(ppo.learner.figures().ratio_gap, 0.01);
  const Rollouts later = ppo.learner.sample(prompts, {});
  ppo.learner.appraise(later);
  EXPECT_NEAR(ppo.learner.decisions()[0].log_probability, later.log_probs[0], tolerance);
  EXPECT_GT(std::abs(later.log_probs[0] - rollouts.log_probs[0]), 2 * tolerance);
}

TEST(TokenPpo, StartsWithRatioOneAndNoDivergence) { check_first_update(cpu_backend(), DType::kF32, 1e-5); }

TEST(TokenPpo, CudaStartsWithRatioOneAndNoDivergence) {
  SKIP_WITHOUT_CUDA();
  check_first_update(*testing::cuda_backend(), DType::kF32, 1e-5);
  check_first_update(*testing::cuda_backend(), DType::kBf16, 0.02);
}

}  // namespace
}  // namespace throng::rlhf
