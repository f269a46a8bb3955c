#include "experiments/statistics.hpp"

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

}  // namespace
}  // namespace throng::testing
