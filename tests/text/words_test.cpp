#include "text/words.hpp"

#include <cmath>

#include "support/support.hpp"
#include "text/tfidf.hpp"

namespace throng::testing {
namespace {

TEST(Words, TheNormalizerSplitsPunctuationAndKeepsTimesWhole) {
  const auto normalized = [](const char* text) { return join(Normalizer().tokens(text)); };
  EXPECT_EQ(normalized("I’d like \"Café ÉTÉ\"; it's mid-range/cheap!"),
            "i d like café été , it s mid range and cheap !");
  EXPECT_EQ(normalized("Don't come at 6 PM, or 18:30. It's 1.50"),
            "do n't come at 6pm , or 18:30 . it s 1.50");
  EXPECT_EQ(normalized("call 01 22 at 5 1830"), "call 0122 at 5 1830");
  EXPECT_EQ(normalized(" \n"), "");
}

TEST(Words, ReplacementsApplyToWholeWordsInFileOrder) {
  const TempFolder folder;
  const Normalizer normalizer(
      folder.write("pairs", "one\t1\r\n\r\nseven\t7\r\ngood bye\tgoodbye\r\nrooms\trooms -s\r\n"));
  EXPECT_EQ(join(normalizer.tokens("Someone: one seven rooms, good bye")), "someone : 17 rooms -s , goodbye");
  EXPECT_FAILS_WITH(Normalizer(folder.write("bad", "a\tb\nno tab\n")), "line 2");
}

TEST(Words, TheStateAndTheClassifierCutTextDifferently) {
  const char* text = "I'll take 2 value_food rooms -s at 18:30, ok?";
  EXPECT_EQ(join(counted_words(text)), "ll take value_food rooms at 18 30 ok");
  EXPECT_EQ(join(classifier_words(text)), "i will take value_food rooms -s at ok ?");
}

TEST(TfIdf, CosinesUseSmoothedIdfAndUnitLength) {
  const TfIdf index({"red red fox", "red hen", "owl"});
  const double red = std::log(4.0 / 3) + 1;
  const double rare = std::log(2.0) + 1;
  EXPECT_THAT(index.similarities(index.vector_of("Red zebra")),
              ::testing::Pointwise(::testing::DoubleNear(1e-12),
                                   {2 * red / std::hypot(2 * red, rare), red / std::hypot(red, rare), 0.0}));
}

}  // namespace
}  // namespace throng::testing
