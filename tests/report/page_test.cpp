#include "report/page.hpp"

#include <limits>
#include <set>

#include "report/axis.hpp"
#include "support/support.hpp"
#include "text/regex.hpp"

namespace throng::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<std::string> labels(const std::vector<double>& values) {
  const Axis axis(values);
  std::vector<std::string> texts;
  for (const Axis::Tick& tick : axis.ticks()) texts.push_back(tick.label);
  return texts;
}

TEST(Axis, PicksRoundTicks) {
  EXPECT_THAT(labels({3, 97.8}), ElementsAre("0", "20", "40", "60", "80", "100"));
  EXPECT_THAT(labels({0.3, 0.7}), ElementsAre("0.3", "0.4", "0.5", "0.6", "0.7"));
  EXPECT_THAT(labels({-1, kNan, 0.9, kInfinity}), ElementsAre("-1.0", "-0.5", "0", "0.5", "1.0"));
  EXPECT_THAT(labels({64, 20000}), ElementsAre("0", "5k", "10k", "15k", "20k"));
  EXPECT_THAT(labels({0, 1.5e6}), ElementsAre("0", "0.5M", "1.0M", "1.5M"));
  EXPECT_THAT(labels({0, 1.5e-5}), ElementsAre("0", "5e-06", "1e-05", "1.5e-05"));
}

TEST(Axis, HasAFewDistinctLabelsForAnyRange) {
  const double most = std::numeric_limits<double>::max();
  for (const std::vector<double>& values : std::vector<std::vector<double>>{{},
                                                                            {kNan},
                                                                            {0},
                                                                            {-5},
                                                                            {100, 100},
                                                                            {1e-320},
                                                                            {most},
                                                                            {-most, most},
                                                                            {1e9, 1e9 + 20},
                                                                            {1, 1 + 1e-15}}) {
    const std::vector<std::string> texts = labels(values);
    EXPECT_GE(texts.size(), 3U);
    EXPECT_LE(texts.size(), 10U);
    EXPECT_EQ(std::set(texts.begin(), texts.end()).size(), texts.size()) << ::testing::PrintToString(texts);
  }
}

TEST(Chart, DrawsLinesAndBandsOnTheScaleOfItsTicks) {
  const std::string html = chart_html({"", "", "", {{"a", {0, 10}, {20, 50}, {0, 40}, {30, 100}}}});
  EXPECT_THAT(html, HasSubstr(R"(d="M60.0,250.4 732.0,161.0 ")"));
  EXPECT_THAT(html, HasSubstr(R"(d="M60.0,220.6 732.0,12.0 732.0,190.8 60.0,310.0 Z")"));
  EXPECT_THAT(html, HasSubstr(R"(<text x="732.0" y="330.0">10</text>)"));
  EXPECT_THAT(html, HasSubstr(R"(y="16.0" text-anchor="end">100</text>)"));
}

TEST(Chart, LeavesGapsAtPointsThatAreNotFinite) {
  const std::string html =
      chart_html({"", "", "", {{"", {0, 1, 2, 3, 4}, {1, 2, kNan, 4, kInfinity}}, {"", {}, {}}}});
  EXPECT_TRUE(Regex(R"( d="M(\S+ ){2}M\S+ m-2,0a)").contains_match(html));
  EXPECT_FALSE(Regex("nan|inf").contains_match(html));
}

TEST(Chart, GivesEverySeriesItsOwnLook) {
  const std::string html = chart_html({"", "", "", std::vector<Series>(20, {"a", {0, 1}, {0, 1}})});
  const auto styles = Regex(R"(stroke="\S+" stroke-dasharray="[^"]+")").find_all(html);
  EXPECT_EQ(std::set(styles.begin(), styles.end()).size(), 20U);
}

TEST(Chart, RefusesSeriesOfUnequalLengths) {
  EXPECT_FAILS_WITH(chart_html({"t", "", "", {{"a", {1, 2}, {1}}}}), "has 2 x, 1 y");
  EXPECT_FAILS_WITH(chart_html({"t", "", "", {{"a", {1}, {1}, {0}, {}}}}), "1 low and 0 high");
}

TEST(ReportPage, KeepsBlocksInOrder) {
  ReportPage page("Run");
  page.heading("Results");
  page.table({"user", "success"}, {{"agen_t", "97.8"}});
  page.paragraph("Done.");
  page.code("\n a = 1");
  EXPECT_TRUE(
      Regex(R"((?s)^<!DOCTYPE html>.*<title>Run</title>.*<h1>Run</h1>.*<h2>Results</h2>.*<th>user</th>)"
            R"(.*<td>agen_t</td><td class="figure">97.8</td>.*<p>Done.</p>.*<code>\n a = 1</code>)")
          .contains_match(page.html()));
}

TEST(ReportPage, ShowsMarkupAsText) {
  const std::string text = "<x y=\"1\" z='2'>&{}\xff";
  ReportPage page(text);
  page.heading(text);
  page.paragraph(text);
  page.code(text);
  page.table({text}, {{text}});
  page.chart({text, text, text, {{text, {0}, {0}}}});
  const std::string html = page.html();
  EXPECT_THAT(html, Not(HasSubstr("<x")));
  EXPECT_EQ(Regex(R"(\Q&lt;x y=&quot;1&quot; z=&#39;2&#39;&gt;&amp;{}?\E)").find_all(html).size(), 13U);
  EXPECT_FALSE(Regex(R"(<script|src=|href=|url\(|@import)").contains_match(html));
}

}  // namespace
}  // namespace throng::testing
