#include "text/regex.hpp"

#include "support/support.hpp"

namespace throng::testing {
namespace {

using ::testing::ElementsAre;

TEST(Regex, MatchesUnicodeClasses) {
  EXPECT_THAT(Regex(R"(\w+)").find_all("café, 日本 42"), ElementsAre("café", "日本", "42"));
  EXPECT_TRUE(Regex("^.$").contains_match("é"));
  EXPECT_FALSE(Regex(R"(\bcaf\b)").contains_match("café"));
  EXPECT_FALSE(Regex("a").contains_match({}));
  EXPECT_THAT(Regex("(?<=a)a").find_all("aaa"), ElementsAre("a", "a"));
}

TEST(Regex, FindsNoEmptyMatches) {
  EXPECT_THAT(Regex(R"(\d*)").find_all("a12é3"), ElementsAre("12", "3"));
  EXPECT_THAT(Regex(R"(\d*)").find_all(""), ElementsAre());
}

TEST(Regex, ReplacesWithGroupsAndCaseChanges) {
  EXPECT_EQ(Regex(R"((\w+)-(\d))").replace_all("ÉA-1 b-2", R"($2\L$1)"), "1éa 2b");
  EXPECT_EQ(Regex("a").replace_all("aa", std::string(100, 'b')), std::string(200, 'b'));
  EXPECT_EQ(Regex("a").replace_all("aa", ""), "");
  EXPECT_EQ(Regex("a").replace_all({}, "b"), "");
}

TEST(Regex, NamesABadPattern) { EXPECT_FAILS_WITH(Regex("a(b"), "\"a(b\""); }

TEST(Regex, RefusesTextThatIsNotUtf8) {
  const Regex regex("a");
  EXPECT_FAILS_WITH(regex.contains_match("a\xff"), "UTF-8");
  EXPECT_FAILS_WITH(regex.find_all("a\xff"), "UTF-8");
  EXPECT_FAILS_WITH(regex.replace_all("a\xff", ""), "UTF-8");
}

TEST(Regex, MeasuresValidUtf8) {
  EXPECT_EQ(valid_utf8_length(""), 0U);
  EXPECT_EQ(valid_utf8_length("aé🙂"), 7U);
  // A stray continuation, a cut sequence, an overlong form, a surrogate, and a point past U+10FFFF.
  for (const char* bad : {"\x80", "\xe2\x82", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(valid_utf8_length(std::string("é") + bad), 2U);
  }
}

}  // namespace
}  // namespace throng::testing
