#include "nn/decode/generator.hpp"

#include <algorithm>
#include <cmath>

#include "nn/decode/plain_gpt2.hpp"
#include "nn/gpt2.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using Ids = std::vector<int32_t>;

/// Heads of width 64 reach the tensor-core kernels, and the odd sizes every other path.
const Gpt2Config kRound = {
    .vocabulary = 37, .positions = 176, .width = 128, .layers = 2, .heads = 2, .inner = 160, .end_token = -1};
const Gpt2Config kOdd = {.vocabulary = 67,
                         .positions = 70,
                         .width = 15,
                         .layers = 2,
                         .heads = 3,
                         .inner = 21,
                         .end_token = -1,
                         .tied = false,
                         .scale_by_depth = true};

struct Setting {
  const char* name;
  bool on_gpu;
  DType dtype;
  Gpt2Config config;
};

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

Ids random_ids(int count, uint64_t seed) {
  Ids ids(count);
  for (int i = 0; i < count; ++i) ids[i] = RandomKey::from_seed(seed).at(i).below(kRound.vocabulary);
  return ids;
}

Ids joined(Ids first, const Ids& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

HostRequest continuing(Ids prompt, int max_new, Sampling sampling = {}) {
  const RandomKey key = RandomKey::from_seed(prompt.size());
  return {std::move(prompt), {.sampling = sampling, .key = key, .stages = {{.max_new = max_new}}}};
}

HostResult run_one(Generator& generator, const HostRequest& request) {
  return generator.generate({&request, 1})[0];
}

void expect_same(const std::vector<HostResult>& found, const std::vector<HostResult>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i].tokens, expected[i].tokens) << "request " << i;
    EXPECT_EQ(found[i].log_probs, expected[i].log_probs) << "request " << i;
  }
}

class Generation : public ::testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    if (GetParam().on_gpu) {
      SKIP_WITHOUT_CUDA();
    }
  }

  static Backend& backend() { return GetParam().on_gpu ? *cuda_backend() : cpu_backend(); }
  [[nodiscard]] std::unique_ptr<Generator> make(GeneratorOptions options = {}) const {
    options.dtype = GetParam().dtype;
    if (options.seats == 0) options.seats = 8;
    if (options.step_rows == 0) options.step_rows = 64;
    return std::make_unique<Generator>(backend(), weights, options);
  }

  /// Logits are about 1 in size; bf16 rounds each of some twenty values on their way by 2^-9.
  static double tolerance() { return GetParam().dtype == DType::kF32 ? 1e-4 : 0.08; }

  void expect_right(const HostResult& found, size_t scored_from, size_t greedy_from) const {
    const auto logits = plain_logits(weights, found.tokens);
    for (size_t i = scored_from; i < found.tokens.size(); ++i) {
      ASSERT_NEAR(found.log_probs[i], log_softmax_at(logits[i - 1], found.tokens[i]), tolerance()) << i;
      if (i < greedy_from) continue;
      ASSERT_NEAR(logits[i - 1][found.tokens[i]], std::ranges::max(logits[i - 1]), tolerance()) << i;
    }
  }

  Gpt2Weights weights = lively_gpt2(GetParam().config, 1);
};

TEST_P(Generation, MatchesThePlainForwardPass) {
  const Ids prompt = random_ids(weights.config.positions - 6, 1);
  const std::vector<double> expected = plain_logits(weights, prompt).back();
  for (const bool invariant : {true, false}) {
    const auto generator = make({.batch_invariant = invariant});
    const std::vector<float> logits = generator->next_logits(prompt);
    ASSERT_EQ(logits.size(), expected.size());
    for (size_t i = 0; i < logits.size(); ++i) ASSERT_NEAR(logits[i], expected[i], tolerance());

    HostRequest request = continuing(prompt, 20);
    request.request.score_from = std::ssize(prompt) - 20;
    const HostResult found = run_one(*generator, request);
    EXPECT_EQ(found.tokens.size(), weights.config.positions);
    EXPECT_EQ(found.result.finishes[0], Finish::kContext);
    EXPECT_EQ(found.log_probs[prompt.size() - 21], 0);
    expect_right(found, prompt.size() - 20, prompt.size());

    for (const HostResult& one : generator->generate(std::vector{continuing({3}, 4), continuing({5}, 3)}))
      expect_right(one, 1, 1);
  }
}

TEST_P(Generation, BatchCacheDraftsAndQueueingChangeNothing) {
  const Ids common = random_ids(35, 2);
  const std::vector requests = {
      continuing(joined(common, {1}), 7),
      continuing({4}, 18),
      continuing(joined(common, {1}), 7),
      continuing(Ids(common.begin(), common.begin() + 32), 3, {.temperature = 0.1F}),
      continuing(joined(common, {2, 3}), 2, {.temperature = 1, .top_k = 5}),
      continuing(Ids(17, 9), 0),
      continuing({4}, 18)};
  const auto plain = make({.seats = 1, .reuse_prefixes = false, .drafts = 0});
  const std::vector<HostResult> expected = plain->generate(requests);
  EXPECT_EQ(plain->counts().reused + plain->counts().drafted, 0);
  EXPECT_EQ(plain->counts().generated, 55);

  const auto together = make();
  expect_same(together->generate(requests), expected);
  EXPECT_EQ(together->counts().reused, 32 + 16 + 32);
  EXPECT_LT(together->counts().steps, 22);

  const auto far_sighted = make({.drafts = 15});
  for (int pass = 0; pass < 2; ++pass) expect_same(far_sighted->generate(requests), expected);
  EXPECT_GT(far_sighted->counts().accepted, 20);

  // Four pages hold one long request and one short one at a time, and a step holds few of their tokens.
  const auto cramped = make({.step_rows = 13, .cache_tokens = 64});
  expect_same(cramped->generate(requests), expected);
  EXPECT_GT(cramped->counts().accepted, 10);
  EXPECT_FAILS_WITH(run_one(*cramped, continuing(common, 31)), "may need 65 tokens of cache");
}

TEST_P(Generation, ALoneRequestGetsTheSameTokensWithDrafts) {
  const HostRequest request = continuing(random_ids(10, 3), 20);
  const HostResult expected = run_one(*make({.drafts = 0, .batch_invariant = false}), request);
  const auto generator = make({.batch_invariant = false});
  expect_same({run_one(*generator, request)}, {expected});
  generator->clear_cache();
  const int64_t steps = generator->counts().steps;
  expect_same({run_one(*generator, request)}, {expected});
  EXPECT_LT(generator->counts().steps - steps, 10) << "the second reply is known, and drafts should find it";
}

TEST_P(Generation, ALaterTurnComputesOnlyItsNewTokens) {
  const auto generator = make({.drafts = 0});
  const HostResult first = run_one(*generator, continuing(random_ids(20, 4), 3));
  const HostRequest second = continuing(joined(first.tokens, {7, 8}), 2);
  const int64_t rows = generator->counts().rows;
  const HostResult found = generator->generate(std::vector{continuing({1}, 0), second})[1];
  EXPECT_EQ(generator->counts().reused, 22);
  EXPECT_EQ(generator->counts().rows - rows, 1 + 2 + 1);
  generator->clear_cache();
  expect_same({found}, {run_one(*generator, second)});
}

TEST_P(Generation, StagesStopAndTakeForcedTokens) {
  const auto generator = make();
  const Ids prompt = random_ids(5, 5);
  const Ids free = run_one(*generator, continuing(prompt, 4)).tokens;
  const Ids stopped(free.begin(), std::find(free.begin() + 5, free.end(), free[7]) + 1);
  const Ids forced = random_ids(11, 6);
  const Ids resumed = run_one(*generator, continuing(joined(stopped, forced), 3)).tokens;

  const HostRequest staged = {
      prompt,
      {.score_from = 5, .stages = {{.max_new = 9, .stops = {-1, free[7], -1, -1}}, {11, 3}, {.forced = 2}}},
      joined(forced, {1, 2})};
  const HostResult found = run_one(*generator, staged);
  EXPECT_EQ(found.tokens, joined(resumed, {1, 2}));
  EXPECT_THAT(found.result.stage_ends,
              ::testing::ElementsAre(stopped.size(), resumed.size(), resumed.size() + 2));
  EXPECT_THAT(found.result.finishes, ::testing::ElementsAre(Finish::kStop, Finish::kLimit, Finish::kLimit));
  expect_right(found, 5, found.tokens.size());

  const int positions = weights.config.positions;
  const HostResult full = run_one(*generator, {prompt, {.stages = {{0, 1}, {positions, 1}}}, Ids(positions)});
  EXPECT_EQ(full.tokens.size(), 6);
  EXPECT_THAT(full.result.finishes,
              ::testing::ElementsAre(Finish::kLimit, Finish::kContext, Finish::kContext));
}

TEST_P(Generation, ScoringGivesTheLogProbabilitiesOfSampling) {
  const auto generator = make();
  const HostRequest request = continuing({1, 2, 3}, 6, {.temperature = 1.5F, .top_k = 20, .top_p = 0.9F});
  const HostResult sampled = run_one(*generator, request);
  const HostRequest again = {sampled.tokens, {.score_from = 3, .sampling = request.request.sampling}};
  expect_same({run_one(*generator, again)}, {sampled});
  EXPECT_LT(std::ranges::min(sampled.log_probs), -1);
}

TEST_P(Generation, NewWeightsComeFromTheDeviceAndEmptyTheCache) {
  const auto generator = make();
  const HostRequest request = continuing(random_ids(20, 7), 2);
  run_one(*generator, request);
  weights = lively_gpt2(weights.config, 2);
  Gpt2 trained(backend(), GetParam().dtype, weights);
  generator->set_weights(trained);
  expect_right(run_one(*generator, request), 20, 20);

  upload_floats(backend(), trained.parameters().master("transformer.ln_f.bias").value(),
                std::vector(weights.config.width, NAN));
  generator->set_weights(trained);
  EXPECT_FAILS_WITH(run_one(*generator, request), "NaN");
  generator->set_weights(weights);
  expect_right(run_one(*generator, request), 20, 20);
}

INSTANTIATE_TEST_SUITE_P(On, Generation,
                         ::testing::Values(Setting{"Cpu", false, DType::kF32, kRound},
                                           Setting{"CpuOdd", false, DType::kF32, kOdd},
                                           Setting{"CudaFp32Odd", true, DType::kF32, kOdd},
                                           Setting{"CudaBf16", true, DType::kBf16, kRound}),
                         [](const auto& setting) { return setting.param.name; });

/// Conversations branch from one another, grow and are cut, in a cache that holds a few of them.
TEST(Generator, RandomConversationsSurviveEviction) {
  const Gpt2Weights weights = lively_gpt2(kOdd, 3);
  Generator plain(cpu_backend(), weights, {.seats = 1, .reuse_prefixes = false, .drafts = 0});
  Generator cramped(cpu_backend(), weights, {.seats = 7, .step_rows = 23, .cache_tokens = 240});
  std::vector<Ids> conversations(12, Ids{1});
  RandomKey key = RandomKey::from_seed(0);
  const auto below = [&](size_t bound) { return (key = key.at(0)).below(static_cast<int>(bound)); };
  for (int turn = 0; turn < 60; ++turn) {
    std::vector<HostRequest> requests;
    for (size_t i = 0; i < conversations.size(); ++i) {
      Ids prompt = conversations[below(3) == 0 ? below(conversations.size()) : i];
      if (prompt.size() > 55 || below(6) == 0) prompt.resize(1 + below(std::min<size_t>(prompt.size(), 55)));
      requests.push_back(continuing(joined(prompt, random_ids(below(9), below(3))), below(12)));
      if (below(5) == 0) requests.back().request.score_from = 1 + below(prompt.size());
    }
    const std::vector<HostResult> found = cramped.generate(requests);
    expect_same(found, plain.generate(requests));
    for (size_t i = 0; i < found.size(); ++i) conversations[i] = found[i].tokens;
  }
  EXPECT_GT(cramped.counts().reused, plain.counts().rows / 4);
}

TEST(Generator, CudaPlansMoreSeatsThanABlockHasThreads) {
  SKIP_WITHOUT_CUDA();
  const Gpt2Weights weights = lively_gpt2(kOdd, 4);
  std::vector<HostRequest> requests;
  for (int i = 0; i < 1100; ++i)
    requests.push_back(continuing(random_ids(i % 3 == 0 ? 2 : 1, i), i % 97 == 0 ? 2 : 0));
  const GeneratorOptions options = {.seats = 1100, .step_rows = 128, .cache_tokens = 8000};
  const auto expected = Generator(cpu_backend(), weights, options).generate(requests);
  const auto found = Generator(*cuda_backend(), weights, options).generate(requests);
  for (size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i].tokens, expected[i].tokens) << i;
}

TEST(Generator, RefusesBadRequestsAndStaysUsable) {
  const Gpt2Weights weights = lively_gpt2(kOdd, 1);
  Generator generator(cpu_backend(), weights, {});
  const auto second = [&](const HostRequest& request) {
    return generator.generate(std::vector{continuing({1}, 1), request});
  };
  EXPECT_FAILS_WITH(second(continuing({}, 1)), "request 1: the prompt is empty");
  EXPECT_FAILS_WITH(second(continuing(Ids(71), 1)), "71 tokens, and the model has 70 positions");
  EXPECT_FAILS_WITH(second(continuing({67}, 1)), "the token 67 lies outside");
  EXPECT_FAILS_WITH(second(continuing({1}, -1)), "-1 new tokens");
  EXPECT_FAILS_WITH(second(continuing({1}, 1, {.temperature = NAN})), "temperature");
  EXPECT_FAILS_WITH(second(continuing({1}, 1, {.temperature = 1, .top_p = 0})), "top-p");
  EXPECT_FAILS_WITH(second({{1}, {.score_from = 0}}), "score_from is 0");
  EXPECT_FAILS_WITH(second({{1}, {.stages = {{.forced = 1}}}, {-5}}), "the token -5");
  EXPECT_FAILS_WITH(second({{1}, {.stages = {{.forced = 2}}}, {5}}), "force 2 tokens, and 1 are given");
  EXPECT_EQ(generator.counts().steps, 0);
  EXPECT_EQ(second(continuing(Ids(70), INT32_MAX))[1].result.finishes[0], Finish::kContext);
  EXPECT_TRUE(generator.generate(std::span<const HostRequest>()).empty());

  EXPECT_FAILS_WITH(Generator(cpu_backend(), weights, {.dtype = DType::kBf16}), "fp32");
  EXPECT_FAILS_WITH(Generator(cpu_backend(), weights, {.drafts = 16}), "0 to 15 drafts");
  EXPECT_FAILS_WITH(Generator(cpu_backend(), kOdd, {}).next_logits(Ids{1}), "no weights");
}

}  // namespace
}  // namespace throng::testing
