#include "rl/bandit.hpp"

#include <cmath>
#include <numeric>

#include "support/support.hpp"

namespace throng::testing {
namespace {

using Kind = Strategy::Kind;
using Rates = std::vector<double>;
using Counts = std::vector<int64_t>;

TEST(Bandit, EachStrategyFollowsItsFormula) {
  const auto first_share = [](Kind kind) {
    return bandit_distribution(kind, {}, Rates{0.8, 0.4}, Counts{900, 100})[0];
  };
  const auto share = [](double a, double b) { return a / (a + b); };
  const double a = std::sqrt(2 * std::log(1000) / 900);
  const double b = 3 * a;
  EXPECT_NEAR(first_share(Kind::kAdaptive), share(1 / (0.5 + a), 1 / (0.1 + b)), 1e-12);
  EXPECT_NEAR(first_share(Kind::kNoExploration), 1.0 / 3, 1e-12);
  EXPECT_NEAR(first_share(Kind::kVariant1), share(1.25 + a - 0.9375, 2.5 + b - 0.9375), 1e-12);
  EXPECT_NEAR(first_share(Kind::kVariant2), share(1.0 / 3 + a - 0.25, 2.0 / 3 + b - 0.25), 1e-12);
  EXPECT_NEAR(first_share(Kind::kVariant3), share(1.0 / 6 + a, 5.0 / 6 + b), 1e-12);
}

TEST(Bandit, ZeroSuccessAndUnplayedUsersStillGiveADistribution) {
  for (const Kind kind :
       {Kind::kAdaptive, Kind::kNoExploration, Kind::kVariant1, Kind::kVariant2, Kind::kVariant3}) {
    for (const BanditSettings& settings : {BanditSettings{}, BanditSettings{.tau = 1, .exploration = 0}}) {
      for (const Rates& rates : {Rates{0, 0, 0}, Rates{0, 1, 0.5}, Rates{1, 1, 1}}) {
        for (const Counts& counts : {Counts{0, 0, 0}, Counts{0, 5000, 1}}) {
          const Rates shares = bandit_distribution(kind, settings, rates, counts);
          EXPECT_THAT(shares, ::testing::Each(::testing::Gt(0.0)));
          EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-12);
        }
      }
    }
  }
}

TEST(Curriculum, WarmsUpThenAdaptsAndResetsItsCounts) {
  const BanditSettings settings{.warm_up = 200, .exploration = 1, .reset_every = 200};
  Curriculum curriculum(Strategy::parse("adaptive:c+a", {"a", "b", "c"}), settings, 3);
  EXPECT_FALSE(curriculum.observe(100, Rates{0.9, 0, 0.1}, Counts{50, 0, 50}).reset);
  EXPECT_EQ(curriculum.probabilities(), (Rates{0.5, 0, 0.5}));
  const Curriculum::Verdict tie = curriculum.observe(200, Rates{0.7, 1, 0.3}, Counts{40, 0, 60});
  EXPECT_TRUE(tie.reset && tie.is_best);
  EXPECT_DOUBLE_EQ(curriculum.probabilities()[0],
                   bandit_distribution(Kind::kAdaptive, settings, Rates{0.7, 0.3}, Counts{90, 110})[0]);
  EXPECT_FALSE(curriculum.observe(300, Rates{0.6, 1, 0.3}, Counts{30, 0, 70}).is_best);
  EXPECT_DOUBLE_EQ(curriculum.probabilities()[0],
                   bandit_distribution(Kind::kAdaptive, settings, Rates{0.6, 0.3}, Counts{30, 70})[0]);
  EXPECT_EQ(curriculum.best_at(), 200);
}

TEST(Curriculum, TheSequentialOneMovesOnWhenGainsStop) {
  Curriculum curriculum(Strategy::parse("sequential:b+a", {"a", "b"}), {.patience = 2}, 2);
  int64_t dialogues = 0;
  for (const double success : {0.5, 0.9, 0.9, 0.8}) {
    EXPECT_EQ(curriculum.probabilities(), (Rates{0, 1}));
    curriculum.observe(dialogues += 10, Rates{0, success}, Counts{0, 10});
  }
  for (int test = 0; test < 5; ++test) {
    EXPECT_EQ(curriculum.probabilities(), (Rates{1, 0}));
    EXPECT_TRUE(curriculum.observe(dialogues += 10, Rates{0.1, 0}, Counts{10, 0}).is_best);
  }
}

TEST(Strategy, MistakesAreNamed) {
  EXPECT_FAILS_WITH(Strategy::parse("greedy", {"a"}), "the strategies are single, uniform");
  EXPECT_FAILS_WITH(Strategy::parse("single", {"a", "b"}), "as in single:a");
  EXPECT_FAILS_WITH(Strategy::parse("uniform:z", {"a"}), "names \"z\"");
  EXPECT_FAILS_WITH(Strategy::parse("uniform:a+a", {"a"}), "twice");
  EXPECT_FAILS_WITH(Strategy::parse("uniform:", {"a"}), "names no user");
}

}  // namespace
}  // namespace throng::testing
