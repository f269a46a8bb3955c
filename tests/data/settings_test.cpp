#include "data/settings.hpp"

#include "support/support.hpp"

namespace throng::testing {
namespace {

TEST(Settings, DefaultsAndOverridesAppearInTheResolvedDocument) {
  Settings settings = Settings::parse("name = 'a\"b'\n[learner]\nbatch = 3\n", "x.toml");
  for (const char* change : {"learner.batch=1e3", "learner.kind=ppo", "users=[\"a\", \"b\"]"})
    settings.assign(change);
  const Settings learner = settings.section("learner");
  EXPECT_EQ(learner.integer("batch", 1, {1, 1000}), 1000);
  EXPECT_EQ(learner.choice("kind", {"other", "ppo"}), 1);
  EXPECT_EQ(learner.number("rate", 0.1, {0, 1}), 0.1);
  EXPECT_EQ(settings.texts("users"), (Settings::Texts{"a", "b"}));
  EXPECT_THAT(settings.resolved(), ::testing::HasSubstr("rate = 0.1\n"));
  const Settings again = Settings::parse(settings.resolved(), "again.toml");
  EXPECT_EQ(again.text("name"), "a\"b");
  EXPECT_EQ(again.resolved(), settings.resolved());
}

TEST(Settings, MistakesNameTheKeyAndWhereItWasSet) {
  Settings settings = Settings::parse("seeds = 0\nrate = nan\non = 1\n[test]\nevry = 2\n", "x.toml");
  EXPECT_FAILS_WITH(settings.integer("seeds", 1, {1, 9}),
                    "x.toml, line 1: seeds must be a whole number from 1 to 9, not 0");
  EXPECT_FAILS_WITH(settings.number("rate", 1, {0, 1}), "line 2: rate must be a number");
  EXPECT_FAILS_WITH(settings.flag("on", false), "true or false");
  EXPECT_FAILS_WITH(settings.text("task"), "task is missing");
  EXPECT_EQ(settings.section("test").integer("every", 5, {1, 9}), 5);
  EXPECT_FAILS_WITH(settings.reject_unknown_keys(),
                    "line 5: test.evry is not a known key; the keys here are every");
  settings.assign("seeds=1.5");
  EXPECT_FAILS_WITH(settings.integer("seeds", 1, {1, 9}), "command line: seeds must be a whole number");
  settings.assign("learnr.batch=1");
  EXPECT_FAILS_WITH(settings.reject_unknown_keys(), "command line: learnr is not a known key");
  EXPECT_FAILS_WITH(settings.assign("seeds"), "KEY=VALUE");
  EXPECT_FAILS_WITH(settings.assign("on=[a,b]"), "command line: on is not a TOML list");
  EXPECT_FAILS_WITH(Settings::parse("a = 1\nb = \n", "y.toml"), "y.toml, line 2");
}

}  // namespace
}  // namespace throng::testing
