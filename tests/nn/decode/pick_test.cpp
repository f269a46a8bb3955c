#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.hpp"
#include "nn/decode/ops.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using decode::Pick;

/// Completes every pick on the same logits.
std::vector<Pick> complete(Backend& backend, std::vector<float> logits, const std::vector<Pick>& given) {
  const auto count = std::ssize(logits);
  logits.resize(round_up<size_t>(logits.size(), 4), 1e30F);  // Padding must not be chosen.
  const Buffer<float> row(backend, logits);
  const Buffer<Pick> picks(backend, given);
  decode::Progress progress = {};
  progress.planned.picks = static_cast<int32_t>(given.size());
  const Buffer<decode::Progress> on_device(backend, std::vector{progress});
  decode::State state = {};
  state.progress = on_device.data();
  state.picks = picks.data();
  backend.decode().pick(state, {row.data(), DType::kF32, std::ssize(given), count, 0}, true);
  return picks.download();
}

std::vector<Pick> draws(const Sampling& sampling, int count) {
  std::vector<Pick> picks;
  for (int i = 0; i < count; ++i) picks.push_back({sampling, RandomKey::from_seed(i), -1, 0});
  return picks;
}

std::vector<float> random_logits(int count) {
  std::vector<float> logits(count);
  for (int i = 0; i < count; ++i) logits[i] = 2 * RandomKey::from_seed(count).at(i).normal() - 80;
  return logits;
}

/// By sorting, as `transformers` does.
std::vector<double> probabilities(const std::vector<float>& logits, const Sampling& sampling) {
  std::vector<int> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int token) { return logits[token]; });
  if (sampling.top_k > 0) order.resize(std::min<size_t>(sampling.top_k, order.size()));
  const auto weight = [&](int token) {
    return std::exp((logits[token] - logits[order[0]]) / double{sampling.temperature});
  };
  double total = 0;
  for (const int token : order) total += weight(token);
  std::vector<double> kept(logits.size());
  double sum = 0;
  for (const int token : order) {
    if (sampling.top_p == 1 || sum < sampling.top_p * total) sum += kept[token] = weight(token);
  }
  for (double& probability : kept) probability /= sum;
  return kept;
}

const Sampling kSamplings[] = {{1, 0, 1}, {0.7F, 7, 1}, {1.3F, 0, 0.8F}, {2, 12, 0.9F}, {1, 1 << 20, 1e-6F}};

TEST(Pick, FrequenciesAndLogProbabilitiesFollowTheDistribution) {
  constexpr int kDraws = 20000;
  const std::vector<float> logits = random_logits(21);
  for (const Sampling& sampling : kSamplings) {
    const std::vector<double> expected = probabilities(logits, sampling);
    std::vector<int> counts(logits.size());
    for (const Pick& pick : complete(cpu_backend(), logits, draws(sampling, kDraws))) {
      ++counts[pick.token];
      ASSERT_NEAR(pick.log_prob, std::log(expected[pick.token]), 1e-5);
    }
    for (size_t token = 0; token < logits.size(); ++token) {
      const double mean = kDraws * expected[token];
      EXPECT_NEAR(counts[token], mean, mean == 0 ? 0 : 4.5 * std::sqrt(mean * (1 - expected[token])) + 1);
    }
  }
}

void check_edges(Backend& backend) {
  const std::vector<float> logits = {1, 5, -200, 5, 4};
  const std::vector<Pick> found = complete(backend, logits,
                                           {{{}, {}, -1, 0},
                                            {{}, {}, 2, 0},
                                            {{1, 0, 1}, {}, 2, 0},
                                            {{1, 1, 1}, {}, 3, 0},
                                            {{1, 2, 1}, {}, 4, 0},
                                            {{1e-42F, 0, 1}, {~0ULL}, -1, 0},
                                            {{1, 0, 1}, {0}, -1, 0}});
  const double normaliser = 5 + std::log(2 + std::exp(-1) + std::exp(-4));
  EXPECT_EQ(found[0].token, 1) << "the first of equals";
  EXPECT_NEAR(found[0].log_prob, 5 - normaliser, 1e-5);
  EXPECT_NEAR(found[1].log_prob, -200 - normaliser, 1e-4);
  EXPECT_NEAR(found[2].log_prob, -200 - normaliser, 1e-4) << "too unlikely to draw, but it has a score";
  EXPECT_NEAR(found[3].log_prob, std::log(0.5), 1e-6) << "a tie at the cut is kept";
  EXPECT_EQ(found[4].log_prob, -INFINITY);
  EXPECT_EQ(found[5].token, 3);
  EXPECT_EQ(found[6].token, 0);
}

TEST(Pick, TiesAndExtremes) { check_edges(cpu_backend()); }

TEST(Pick, CudaTiesAndExtremes) {
  SKIP_WITHOUT_CUDA();
  check_edges(*cuda_backend());
}

TEST(Pick, CudaDrawsWhatTheCpuDraws) {
  SKIP_WITHOUT_CUDA();
  for (const int vocabulary : {1, 21, 50257}) {
    const std::vector<float> logits = random_logits(vocabulary);
    std::vector<Pick> picks = draws({}, 1);
    for (const Sampling& sampling : kSamplings) {
      for (const Pick& pick : draws(sampling, 6)) picks.push_back(pick);
    }
    const std::vector<Pick> expected = complete(cpu_backend(), logits, picks);
    const std::vector<Pick> found = complete(*cuda_backend(), logits, picks);
    for (size_t i = 0; i < picks.size(); ++i) {
      EXPECT_EQ(found[i].token, expected[i].token) << vocabulary << " tokens, pick " << i;
      // The two exponentials differ in their last bits, and can move one token across a cut-off.
      EXPECT_NEAR(found[i].log_prob, expected[i].log_prob, 1e-4);
    }
  }
}

}  // namespace
}  // namespace throng::testing
