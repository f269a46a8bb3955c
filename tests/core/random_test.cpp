#include "core/random.hpp"

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <numeric>

#include "support/support.hpp"

namespace throng::testing {
namespace {

constexpr int kDraws = 200'000;
const RandomKey kKey = RandomKey::from_seed(1);

/// Pearson's test, two-sided, that `cell(0)`, `cell(1)`, ... fall evenly and independently into `cells`.
/// A sound generator fails it once in a million seeds.
::testing::AssertionResult is_even(int cells, const std::function<int(int)>& cell) {
  std::vector<double> counts(cells);
  for (int i = 0; i < kDraws; ++i) ++counts.at(cell(i));
  const double expected = static_cast<double>(kDraws) / cells;
  double statistic = 0;
  for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
  const double below = cdf(boost::math::chi_squared(cells - 1), statistic);
  if (std::abs(below - 0.5) < 0.5 - 5e-7) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "chi-squared is " << statistic << " over " << cells << " cells";
}

TEST(Random, TheEvennessCheckNoticesBias) {
  EXPECT_FALSE(is_even(10, [](int i) { return kKey.at(i).below(101) % 10; }));
  EXPECT_FALSE(is_even(10, [](int i) { return i % 10; }));
}

// Checkpoints and published results depend on this stream.
TEST(Random, FollowsTheSplitMix64Sequence) {
  EXPECT_EQ(RandomKey::from_seed(0).bits, 0xe220a8397b1dcdafULL);
  EXPECT_EQ(RandomKey::from_seed(1).bits, 0x6e789e6aa1b965f4ULL);
}

TEST(Random, StaysInRangeAtTheExtremes) {
  EXPECT_EQ(RandomKey{0}.uniform(), 0.0F);
  EXPECT_LT(RandomKey{UINT64_MAX}.uniform(), 1.0F);
  for (const int bound : {1, 7, INT32_MAX}) {
    EXPECT_EQ(RandomKey{0}.below(bound), 0);
    EXPECT_EQ(RandomKey{UINT64_MAX}.below(bound), bound - 1);
  }
}

TEST(Random, DrawsFollowTheirDistributions) {
  EXPECT_TRUE(is_even(7, [](int i) { return kKey.at(i).below(7); }));
  EXPECT_TRUE(is_even(1000, [](int i) { return static_cast<int>(kKey.at(i).uniform() * 1000.0); }));
  EXPECT_TRUE(is_even(
      1000, [](int i) { return static_cast<int>(500 * std::erfc(-kKey.at(i).normal() / std::sqrt(2.0))); }));
}

TEST(Random, RelatedAddressesAreIndependent) {
  const auto pair = [](RandomKey a, RandomKey b) { return a.below(16) * 16 + b.below(16); };
  EXPECT_TRUE(is_even(256, [&](int i) { return pair(kKey.at(2 * i), kKey.at(2 * i + 1)); }));
  EXPECT_TRUE(is_even(256, [&](int i) { return pair(kKey.at(i), kKey.at(i).at(0)); }));
  EXPECT_TRUE(is_even(256, [&](int i) { return pair(kKey.at(i + 1).at(0), kKey.at(0).at(i + 1)); }));
  EXPECT_TRUE(is_even(256, [&](int i) { return pair(kKey.at(i), RandomKey::from_seed(2).at(i)); }));
}

TEST(Random, AddressesDoNotCollide) {
  std::vector<uint64_t> keys;
  for (int i = 0; i < 64 * 64 * 64; ++i)
    keys.push_back(RandomKey::from_seed(i % 64).at(i / 64 % 64).at(i / 4096).bits);
  std::sort(keys.begin(), keys.end());
  EXPECT_TRUE(std::adjacent_find(keys.begin(), keys.end()) == keys.end());
}

TEST(Random, PermutationsHoldEachIndexOnce) {
  for (const uint32_t size : {1U, 2U, 3U, 16U, 17U, 1000U, 4097U}) {
    std::vector<uint32_t> indices(size);
    std::iota(indices.begin(), indices.end(), 0U);
    std::vector<uint32_t> permuted;
    for (const uint32_t index : indices) permuted.push_back(permuted_index(kKey.at(size), index, size));
    std::sort(permuted.begin(), permuted.end());
    EXPECT_EQ(permuted, indices);
  }
  EXPECT_LT(permuted_index(kKey, UINT32_MAX - 1, UINT32_MAX), UINT32_MAX);
}

TEST(Random, PermutationsGiveEveryOrderedPairAlike) {
  for (const int size : {2, 3, 5, 16, 17, 64, 100}) {
    EXPECT_TRUE(is_even(size * (size - 1),
                        [&](int i) {
                          const auto first = static_cast<int>(permuted_index(kKey.at(i), 0, size));
                          const auto second = static_cast<int>(permuted_index(kKey.at(i), 1, size));
                          return first * (size - 1) + (second - first - 1 + size) % size;
                        }))
        << "size " << size;
  }
}

}  // namespace
}  // namespace throng::testing
