#include "experiments/statistics.hpp"

#include <cmath>

#include "support/support.hpp"

namespace throng::testing {
namespace {

TEST(Statistics, IntervalsMatchTheTables) {
  const Interval wilson = rate_interval(90, 100);
  EXPECT_NEAR(wilson.low, 82.56, 0.01);
  EXPECT_NEAR(wilson.high, 94.48, 0.01);
  // The standard deviation is 10, and t is 4.303 for two degrees of freedom.
  const Interval student = mean_interval(std::vector<double>{40, 50, 60}, 1000);
  EXPECT_EQ(student.mean, 50);
  EXPECT_NEAR(student.high, 50 + 4.303 * 10 / std::sqrt(3), 0.01);
}

TEST(Statistics, RunsThatAgreeAreNotCertain) {
  const Interval perfect = mean_interval(std::vector<double>{100, 100}, 50);
  EXPECT_NEAR(perfect.low, 96.30, 0.01);
  EXPECT_EQ(perfect.high, 100);
  EXPECT_EQ(mean_interval(std::vector<double>{90}, 100).low, rate_interval(90, 100).low);
}

// For the pairs t is 4.303. Welch's interval has 2.468 degrees of freedom, and t is 3.6085.
TEST(Statistics, DifferencesArePairedWhereTheSeedsMatch) {
  const BySeed first{{0, 1, 2}, {41, 52, 63}};
  const Interval paired = difference(first, {{0, 1, 2}, {40, 50, 60}});
  EXPECT_EQ(paired.mean, 2);
  EXPECT_NEAR(paired.low, -0.4841, 1e-4);
  const Interval welch = difference(first, {{3, 4, 5, 6}, {40, 42, 44, 50}});
  EXPECT_EQ(welch.mean, 8);
  EXPECT_NEAR(welch.high, 32.2066, 1e-4);
  EXPECT_THAT(paired_differences(first, {{2, 7, 0}, {60, 0, 40}}).values, ::testing::ElementsAre(1, 3));
  EXPECT_TRUE(std::isnan(difference(first, {{0}, {40}}).low));
  EXPECT_TRUE(std::isnan(difference({{0}, {41}}, {{0}, {40}}).low));
}

}  // namespace
}  // namespace throng::testing
