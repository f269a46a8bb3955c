#include "experiments/sweep_report.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "experiments/comparison.hpp"
#include "experiments/forecast.hpp"
#include "experiments/points.hpp"

namespace throng {
namespace {

/// Side by side. More would make tables too wide, and curves too many, to read.
constexpr size_t kMostCompared = 12;

using Names = std::vector<std::string>;

const Json& points_of(const Json& results) {
  require(results.at("format") == kSweepResultsFormat,
          "these results of a sweep have format {}, and this version reads {}", results.at("format").dump(),
          kSweepResultsFormat);
  return results.at("points");
}

/// All that any point has under `part`, in order of appearance.
Names names_in(const Json& points, const char* part) {
  Names names;
  for (const Json& point : points) {
    for (const auto& item : point.at(part).items()) {
      if (std::ranges::count(names, item.key()) == 0) names.push_back(item.key());
    }
  }
  return names;
}

Cell setting_cell(const Json& point, const std::string& key) {
  if (!point.at("settings").contains(key)) return {};
  const Json& value = point.at("settings").at(key);
  Cell cell(value.is_string() ? value.get<std::string>() : value.dump());
  if (value.is_number()) cell.numbers = {{"", value.get<double>()}};
  return cell;
}

Cell measure_cell(const Json& point, const std::string& name) {
  if (!point.at("measures").contains(name)) return {};
  const Json& measure = point.at("measures").at(name);
  const auto number = [&](const char* key) {
    return measure.at(key).is_null() ? std::nan("") : measure.at(key).get<double>();
  };
  const Interval interval{number("mean"), number("low"), number("high")};
  const int decimals = measure.at("decimals");
  Cell cell(std::isnan(interval.low) ? fmt::format("{:.{}f}", interval.mean, decimals)
                                     : plus_minus(interval, decimals));
  add_numbers(cell, "", interval);
  return cell;
}

ReportTable points_table(const Json& points) {
  const Names keys = names_in(points, "settings");
  const Names measures = names_in(points, "measures");
  ReportTable table{"Every point", {"Point"}, {}, "Intervals are 95%, over each point's seeds."};
  table.header.insert(table.header.end(), keys.begin(), keys.end());
  table.header.insert(table.header.end(), measures.begin(), measures.end());
  for (const Json& point : points) {
    std::vector<Cell>& row = table.rows.emplace_back(1, std::to_string(table.rows.size()));
    for (const std::string& key : keys) row.push_back(setting_cell(point, key));
    for (const std::string& name : measures) row.push_back(measure_cell(point, name));
  }
  return table;
}

/// With a column for each of these rows.
ReportTable turned(const ReportTable& table, size_t first, size_t end) {
  ReportTable result{"", {table.header.front()}};
  for (size_t column = 1; column < table.header.size(); ++column)
    result.rows.emplace_back(1, table.header[column]);
  for (size_t row = first; row < end; ++row) {
    result.header.push_back(table.rows[row].front().text);
    for (size_t column = 1; column < table.header.size(); ++column)
      result.rows[column - 1].push_back(table.rows[row][column]);
  }
  return result;
}

}  // namespace

ReportPage sweep_page(const Json& results, const Path& folder) {
  const Json& points = points_of(results);
  ReportPage page("A sweep of " + counted(std::ssize(points), "point"));
  std::vector<StoredRun> runs;
  for (const Json& point : points) {
    const std::string name = point.at("name");
    if (point.contains("failure"))
      page.notice(fmt::format("Point {} failed: {}", name, point.at("failure").get<std::string>()));
    const Path own = folder / Points::kFolder / name;
    if (runs.size() < kMostCompared && exists(own / RunFolder::kResults)) runs.emplace_back(own);
  }
  page.heading("Points");
  page.table("points", points_table(points));
  if (runs.size() < points.size()) {
    page.paragraph(
        fmt::format("The comparison below has {} of the points. For others, give their folders, which are in "
                    "{}/, to `throng report`.",
                    runs.size(), Points::kFolder));
  }
  add_comparison(page, runs);
  return page;
}

ReportPage sweep_report(const StoredRun& run) { return sweep_page(run.results(), run.folder()); }

std::string sweep_summary(const Json& results) {
  constexpr size_t kAcross = 4;
  const ReportTable table = points_table(points_of(results));
  const size_t shown = std::min(table.rows.size(), kMostCompared);
  std::string text;
  for (size_t first = 0; first < shown; first += kAcross)
    text += table_text(turned(table, first, std::min(first + kAcross, shown))) + '\n';
  return text + fmt::format("{} of {} points. {} The report and tables/points.csv have them all.", shown,
                            table.rows.size(), table.note);
}

std::vector<Measure> sweep_measures(const Json& /*results*/) {
  fail("a sweep cannot be compared as a whole: name the run folders in its {}/", Points::kFolder);
}

std::vector<Chart> sweep_curves(const StoredRun& /*run*/) { return {}; }

}  // namespace throng
