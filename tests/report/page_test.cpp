#include "report/page.hpp"

#include <limits>
#include <set>

#include "data/csv.hpp"
#include "report/axis.hpp"
#include "report/bars.hpp"
#include "report/chart.hpp"
#include "report/folder.hpp"
#include "report/heat_map.hpp"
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

Cell number(double value, const std::string& aside) {
  Cell cell;
  cell.numbers = {{"", value}};
  cell.asides = {aside};
  return cell;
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
  const std::string html = draw_curves({"", "", "", {{"a", {0, 10}, {20, 50}, {0, 40}, {30, 100}}}}).elements;
  EXPECT_THAT(html, HasSubstr(R"(d="M52.5,188.0 458.0,122.0 ")"));
  EXPECT_THAT(html, HasSubstr(R"(d="M52.5,166.0 458.0,12.0 458.0,144.0 52.5,232.0 Z")"));
  EXPECT_THAT(html, HasSubstr(R"(<text x="458.0" y="251.0" text-anchor="middle">10</text>)"));
  EXPECT_THAT(html, HasSubstr(R"(y="16.0" text-anchor="end">100</text>)"));
}

TEST(Chart, LeavesGapsAtPointsThatAreNotFinite) {
  const std::string html =
      draw_curves({"", "", "", {{"", {0, 1, 2, 3, 4}, {1, 2, kNan, 4, kInfinity}}, {"", {}, {}}}}).elements;
  EXPECT_TRUE(Regex(R"( d="M(\S+ ){2}M\S+ m-2,0a)").contains_match(html));
  EXPECT_FALSE(Regex("nan|inf").contains_match(html));
}

TEST(Chart, GivesEverySeriesItsOwnLook) {
  const std::string html = draw_curves({"", "", "", std::vector<Series>(20, {"a", {0, 1}, {0, 1}})}).elements;
  const auto styles = Regex(R"(stroke="\S+" stroke-dasharray="[^"]+")").find_all(html);
  EXPECT_EQ(std::set(styles.begin(), styles.end()).size(), 20U);
}

TEST(Chart, RefusesSeriesOfUnequalLengths) {
  EXPECT_FAILS_WITH(draw_curves({"t", "", "", {{"a", {1, 2}, {1}}}}), "has 2 x, 1 y");
  EXPECT_FAILS_WITH(draw_curves({"t", "", "", {{"a", {1}, {1}, {0}, {}}}}), "1 low and 0 high");
}

TEST(ReportPage, KeepsBlocksInOrder) {
  ReportPage page("Run");
  page.heading("Results");
  page.table("t", {"", {"user", "success"}, {{"agen_t", "97.8"}}});
  page.paragraph("Done.");
  page.code("\n a = 1");
  EXPECT_TRUE(
      Regex(
          R"((?s)^<!DOCTYPE html>.*<title>Run</title>.*<h1>Run</h1>.*<h2 id="part-1">Results</h2>.*<th>user</th>)"
          R"(.*<td>agen_t</td><td class="figure">97.8</td>.*<p>Done.</p>.*<code>\n a = 1</code>)")
          .contains_match(page.html()));
}

TEST(ReportPage, ShowsMarkupAsText) {
  const std::string text = "<x y=\"1\" z='2'>&{}\xff";
  Cell cell = number(1, text);
  cell.text = text;
  const ReportTable table{text, {text, text}, {{text, cell}}, text};
  ReportPage page(text);
  for (int i = 0; i < 4; ++i) page.heading(text);
  page.subheading(text);
  page.paragraph(text);
  page.notice(text);
  page.code(text);
  page.conversation({text, text, {{text, text, text, text}}}, true);
  page.table(text, table);
  page.figure(text, draw_heat_map(table));
  page.figure(text, draw_bars({text, text, {text}, {{text, {1}}}}));
  page.figure(text, draw_curves({text, text, text, {{text, {0}, {0}}}, {{text, 0}}}));
  const std::string html = page.html();
  EXPECT_THAT(html, HasSubstr("<p>&lt;x y=&quot;1&quot; z=&#39;2&#39;&gt;&amp;{}?</p>"));
  EXPECT_FALSE(Regex(R"(<x|<script|src=|href="[^#]|url\(|@import)").contains_match(html));
  std::vector<std::string> names;
  for (const auto& [name, contents] : page.exports()) {
    names.push_back(name);
    if (name.ends_with(".svg")) {
      EXPECT_FALSE(Regex(R"(<x|&(?!(lt|gt|amp|quot|#39);))").contains_match(contents)) << name;
    }
  }
  EXPECT_THAT(names,
              ElementsAre("figures/x-y-1-z-2-2.svg", "figures/x-y-1-z-2-3.svg", "figures/x-y-1-z-2.svg",
                          "tables/x-y-1-z-2.csv", "tables/x-y-1-z-2.md", "tables/x-y-1-z-2.tex"));
}

TEST(ReportPage, MarksTheTurnThatFailed) {
  ReportPage page("");
  page.conversation({"", "", {{"user", "Hi"}, {"system", "Bye", "goodbye", "Too soon"}}}, false);
  EXPECT_THAT(page.html(), HasSubstr(R"(<div class="turn"><b>user</b><div>Hi</div>)"));
  EXPECT_THAT(page.html(),
              HasSubstr(R"("turn failed"><b>system</b><div>Bye<small>goodbye</small><strong>Too soon<)"));
}

TEST(Figures, SharesAreStackedToAHundred) {
  const std::string svg =
      draw_shares({"", "", "", {{"a", {0, 10}, {1, 30}}, {"b", {0, 10}, {3, 10}}}}).elements;
  // The plot is 220 high, and ends at 232: the first series has a quarter of it, and then three quarters.
  EXPECT_THAT(svg, HasSubstr("M52.5,177.0 458.0,67.0 458.0,232.0 52.5,232.0 Z"));
  EXPECT_THAT(svg, HasSubstr("M52.5,12.0 458.0,12.0 458.0,67.0 52.5,177.0 Z"));
  EXPECT_FAILS_WITH(draw_shares({"t", "", "", {{"a", {0}, {1}}, {"b", {1}, {1}}}}), "different x");
}

TEST(Figures, BarsStartAtZeroAndCarryTheirIntervals) {
  const std::string svg =
      draw_bars({"", "", {"four", "none"}, {{"a", {50, kNan}, {25, kNan}, {100, kNan}}}}).elements;
  // The axis runs from 44 to 458.
  EXPECT_THAT(svg, HasSubstr("M44.0,11.0H251.0v15.0H44.0Z"));
  EXPECT_THAT(svg, HasSubstr("M147.5,18.5m0,-2v4m0,-2H458.0"));
  EXPECT_THAT(svg, Not(HasSubstr("nan")));
  EXPECT_FAILS_WITH(draw_bars({"t", "", {"g"}, {{"a", {1, 2}}}}), "does not fit its 1 groups");
}

TEST(Figures, HeatMapsRunFromPaleToDeepUnlessAllIsAlike) {
  const auto colours = [](double low) {
    const std::string svg =
        draw_heat_map({"", {"", "a", "b"}, {{"row", number(low, ""), number(99, "")}}}).elements;
    const auto found = Regex(R"(#\w{6})").find_all(svg);
    return std::vector<std::string>(found.begin(), found.end());
  };
  EXPECT_THAT(colours(30), ElementsAre("#ecf4fb", "#124e96"));
  EXPECT_THAT(colours(89), ElementsAre("#7fa1c9", "#124e96"));
}

TEST(Figures, LongNamesAreCutAndKeptForThePointer) {
  const std::string name(200, 'n');
  const Drawing drawing = draw_curves({"", "", "", {{name, {0}, {0}}}});
  EXPECT_THAT(drawing.elements, HasSubstr('>' + std::string(57, 'n') + "…<title>" + name));
}

TEST(ReportTable, ComesOutInEveryFormat) {
  Cell cell("97.8 ± 0.4");
  cell.asides = {"paper 97.5"};
  cell.numbers = {{"", 97.75}, {"low", 97.35}, {"high", kNan}};
  const ReportTable table{"In %", {"user", "success"}, {{"agen_t", cell}, {"rule", "n/a"}}, "1. A note"};
  EXPECT_EQ(
      table_csv(table),
      "\"user\",\"success\",\"success low\",\"success high\"\n\"agen_t\",97.75,97.35,\n\"rule\",\"n/a\",,\n");
  EXPECT_EQ(table_markdown(table),
            "**In %**\n\n| user | success |\n|---|--:|\n| agen_t | 97.8 ± 0.4 (paper 97.5) |\n| rule | n/a "
            "|\n\n1\\. A note\n");
  EXPECT_THAT(
      table_latex(table),
      HasSubstr(
          R"(agen\_t & \begin{tabular}[t]{@{}r@{}}97.8 $\pm$ 0.4\\\scriptsize paper 97.5\end{tabular} \\)"));
  EXPECT_THAT(table_latex(table), HasSubstr(R"(\caption{In \%})"));
  EXPECT_THAT(table_html(table), HasSubstr(R"(<td class="figure">97.8 ± 0.4<small>paper 97.5</small></td>)"));
  EXPECT_FAILS_WITH(table_csv({"", {"a"}, {{"1", "2"}}}), "has 2 cells");
}

TEST(ReportTable, TextStaysText) {
  const TempFolder folder;
  const ReportTable formulas{"", {"=a", "+b", "-1+c", "@d", "\t=e", "f,\"g\"\nh", "-1.5"}};
  EXPECT_THAT(CsvTable::read(folder.write("t.csv", table_csv(formulas))).header,
              ElementsAre("'=a", "'+b", "'-1+c", "'@d", "'\t=e", "f,\"g\"\nh", "-1.5"));
  const ReportTable markup{"", {"[a](b)|<i>*c* _d_ `e`\n&f;\\"}};
  EXPECT_THAT(table_markdown(markup), HasSubstr(R"(| \[a\](b)\|\<i\>\*c\* \_d\_ \`e\` \&f;\\ |)"));
  EXPECT_THAT(
      table_latex({"", {"[\\input{a}$&#%^~--"}}),
      HasSubstr(R"({[}\textbackslash{}input\{a\}\$\&\#\%\textasciicircum{}\textasciitilde{}-{}-{} \\)"));
}

ReportPage page_with(const std::vector<std::string>& tables, const std::string& text) {
  ReportPage page(text);
  for (const std::string& name : tables) page.table(name, {"", {text}});
  return page;
}

TEST(ReportFolder, ReplacesAndRemovesItsOwnFilesOnly) {
  const TempFolder folder;
  write_report(page_with({"kept", "stale"}, "old"), folder.path());
  const Path edited = folder.write("tables/stale.md", "mine");
  write_report(page_with({"kept"}, "new"), folder.path());
  EXPECT_EQ(read_text(folder / "tables/kept.csv"), "\"new\"\n");
  EXPECT_FALSE(exists(folder / "tables/stale.csv"));
  EXPECT_EQ(read_text(edited), "mine");

  for (const char* name : {"tables/kept.tex", "tables/added.csv", "report.html", "report.sha256"}) {
    const Path theirs = folder.write(name, "mine");
    EXPECT_FAILS_WITH(write_report(page_with({"added", "kept"}, "newer"), folder.path()),
                      theirs.string() + " is not a file that");
    EXPECT_EQ(read_text(theirs), "mine");
    EXPECT_EQ(read_text(folder / "tables/kept.csv"), "\"new\"\n");
    remove(theirs);
  }
}

TEST(ReportFolder, IgnoresListedFilesOutsideTheReport) {
  const TempFolder folder;
  write_report(page_with({}, ""), folder / "out");
  const Path outside = folder.write("notes", "mine");
  write_atomically(folder / "out/report.sha256",
                   read_text(folder / "out/report.sha256") + sha256("mine") + "  ../notes\n");
  write_report(page_with({}, ""), folder / "out");
  EXPECT_TRUE(exists(outside));
}

}  // namespace
}  // namespace throng::testing
