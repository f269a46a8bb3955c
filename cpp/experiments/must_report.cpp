#include "experiments/must_report.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"
#include "experiments/statistics.hpp"
#include "report/page.hpp"

namespace throng {
namespace {

/// [strategy][user][dialogues]: one value for each seed.
using Curves = std::map<std::string, std::map<std::string, std::map<int64_t, std::vector<double>>>>;

struct Table {
  TableRow header = {"strategy"};
  std::vector<TableRow> rows;
};

Table cross_table(const Json& results, const char* checkpoint) {
  const auto users = results.at("users").get<Words>();
  Table table;
  for (const std::string& user : users) table.header.push_back(user);
  for (const std::string& user : users) table.header.push_back(user + " strict");
  for (const auto& [name, strategy] : results.at("strategies").items()) {
    TableRow& row = table.rows.emplace_back(TableRow{name});
    for (const char* measure : {"success", "strict_success"}) {
      for (const std::string& user : users) {
        const Json& cell = strategy.at(checkpoint).at(measure).at(user);
        row.push_back(plus_minus(
            {cell.at("mean").get<double>(), cell.at("low").get<double>(), cell.at("high").get<double>()}));
      }
    }
  }
  return table;
}

std::string caption(const Json& results) {
  const int seeds = results.at("seeds").get<int>();
  return fmt::format(
      "Success in % after {} dialogues: the best checkpoint on {} new dialogues with each user, {}.",
      results.at("dialogues").get<int>(), results.at("final_dialogues").get<int>(),
      seeds > 1 ? fmt::format("mean of {} seeds ± 95% interval", seeds)
                : "one seed ± 95% interval of the test alone");
}

std::string speed(const Json& results) {
  const Json& timing = results.at("timing");
  return fmt::format("Trained in {:.1f} s on {}: {:.0f} dialogues/s, {:.0f} turns/s.",
                     timing.at("seconds").get<double>(), timing.at("device").get<std::string>(),
                     timing.at("dialogues_per_second").get<double>(),
                     timing.at("turns_per_second").get<double>());
}

Series series_of(const std::string& name, const std::map<int64_t, std::vector<double>>& points,
                 int64_t trials) {
  constexpr size_t kMostPoints = 200;
  const size_t stride = ceil_div(points.size(), kMostPoints);
  Series series{name, {}, {}};
  size_t left = points.size();
  for (const auto& [dialogues, values] : points) {
    if (--left % stride != 0) continue;
    const Interval interval = mean_interval(values, trials);
    series.x.push_back(static_cast<double>(dialogues));
    series.y.push_back(interval.mean);
    series.low.push_back(interval.low);
    series.high.push_back(interval.high);
  }
  return series;
}

void add_curves(ReportPage& page, const MustConfig& config, const Path& metrics) {
  Curves success;
  Curves shares;
  std::ifstream lines(metrics);
  for (std::string text; std::getline(lines, text);) {
    const Json line = parse_json(text, metrics.string());
    const auto strategy = line.at("strategy").get<std::string>();
    const auto dialogues = line.at("dialogues").get<int64_t>();
    for (const std::string& user : config.users) {
      success[strategy][user][dialogues].push_back(line.at("success").at(user).get<double>());
      shares[strategy][user][dialogues].push_back(100 * line.at("probabilities").at(user).get<double>());
    }
  }
  page.heading("Learning curves");
  for (const std::string& user : config.users) {
    Chart chart{"Success with " + user, "training dialogues", "success (%)", {}};
    for (const Strategy& strategy : config.strategies)
      chart.series.push_back(series_of(strategy.name, success[strategy.name][user], config.test_dialogues));
    page.chart(chart);
  }
  constexpr int64_t kNoSamplingError = int64_t{1} << 40;
  for (const Strategy& strategy : config.strategies) {
    if (!strategy.is_bandit() && strategy.kind != Strategy::Kind::kSequential) continue;
    Chart chart{"Users drawn by " + strategy.name, "training dialogues", "probability (%)", {}};
    for (const std::string& user : config.users)
      chart.series.push_back(series_of(user, shares[strategy.name][user], kNoSamplingError));
    page.chart(chart);
  }
}

}  // namespace

Json summarise_strategies(const MustConfig& config, const Json& runs) {
  Json strategies = Json::object();
  for (int first = 0; first < config.runs(); first += config.seeds) {
    for (const char* checkpoint : {"best", "last"}) {
      Json& summary = strategies[config.strategy_of(first).name][checkpoint];
      for (const std::string& user : config.users) {
        const auto over_seeds = [&](const char* measure) {
          std::vector<double> values(config.seeds);
          for (int seed = 0; seed < config.seeds; ++seed)
            runs.at(first + seed).at(checkpoint).at(measure).at(user).get_to(values[seed]);
          return values;
        };
        for (const char* measure : {"success", "strict_success"}) {
          const Interval interval = mean_interval(over_seeds(measure), config.final_dialogues);
          summary[measure][user] = {{"mean", interval.mean}, {"low", interval.low}, {"high", interval.high}};
        }
        const std::vector<double> turns = over_seeds("turns");
        summary["turns"][user] = std::accumulate(turns.begin(), turns.end(), 0.0) / config.seeds;
      }
    }
  }
  return strategies;
}

std::string must_summary(const Json& results) {
  const Table table = cross_table(results, "best");
  return fmt::format("{}\n{}\n\n{}\n{}", results.at("task").at("description").get<std::string>(),
                     caption(results), text_table(table.header, table.rows), speed(results));
}

std::string must_report(const MustConfig& config, const Json& results, const RunFolder& folder) {
  ReportPage page("MUST on " + config.task);
  page.paragraph(results.at("task").at("description").get<std::string>());
  page.heading("Cross-evaluation");
  page.paragraph(caption(results) + " Strict success also requires that the user's goal was really met.");
  const Table best = cross_table(results, "best");
  page.table(best.header, best.rows);
  page.paragraph("The last checkpoint, on the same dialogues:");
  const Table last = cross_table(results, "last");
  page.table(last.header, last.rows);
  page.paragraph(speed(results));
  add_curves(page, config, folder.metrics_file());
  page.heading("Settings");
  page.code(read_text(folder.path() / "config.toml"));
  return page.html();
}

}  // namespace throng
