#include "experiments/cross_evaluation.hpp"

#include <map>

#include "core/error.hpp"
#include "report/heat_map.hpp"
#include "rl/bandit.hpp"

namespace throng {
namespace {

using Pointer = Json::json_pointer;

/// What each of a strategy's runs has at `place`.
BySeed over_seeds(const Json& runs, const std::string& strategy, const Pointer& place, int64_t trials) {
  BySeed by_seed{.trials = trials};
  for (const Json& run : runs) {
    if (run.at("strategy") == strategy) by_seed.add(run.at("seed"), run.at(place));
  }
  require(!by_seed.seeds.empty(), "the results have no run of the strategy {}", strategy);
  return by_seed;
}

}  // namespace

Json summarise_runs(const Json& runs, const std::string& strategy, const Words& users, int64_t trials,
                    const Words& means) {
  Json summary;
  for (const char* checkpoint : {"best", "last"}) {
    for (const std::string& user : users) {
      const auto of = [&](const std::string& measure) {
        return over_seeds(runs, strategy, Pointer() / checkpoint / measure / user, trials);
      };
      for (const char* measure : {"success", "strict_success"}) {
        const Interval interval = of(measure).interval();
        summary[checkpoint][measure][user] = {
            {"mean", interval.mean}, {"low", interval.low}, {"high", interval.high}};
      }
      for (const std::string& measure : means)
        summary[checkpoint][measure][user] = mean_of(of(measure).values);
    }
  }
  return summary;
}

FinalTests::FinalTests(const Json& json, int format, std::string spent)
    : results(json),
      unit(std::move(spent)),
      users(json.at("users").get<Words>()),
      trials(json.at("final_dialogues")) {
  require(json.at("format") == format, "the results have format {}, and this version reads format {}",
          json.at("format").dump(), format);
  for (const auto& [name, summary] : json.at("strategies").items()) strategies.push_back(name);
  require(!users.empty() && !strategies.empty(), "the results have no users or no strategies");
}

BySeed FinalTests::rate(const std::string& strategy, const Pointer& place) const {
  return over_seeds(results.at("runs"), strategy, place, trials);
}

BySeed FinalTests::figure(const std::string& strategy, const Pointer& place) const {
  return over_seeds(results.at("runs"), strategy, place, 0);
}

ReportTable FinalTests::cross_table(const std::string& checkpoint, const Words& measures) const {
  ReportTable table{
      fmt::format("Success in % after {} {}: the {} checkpoint on {} new dialogues with each user, {}",
                  results.at(unit).get<int64_t>(), unit, checkpoint, trials,
                  interval_words(results.at("seeds"))),
      {"strategy"}};
  for (const std::string& strategy : strategies) table.rows.push_back({strategy});
  for (const std::string& measure : measures) {
    for (const std::string& user : users) {
      table.header.push_back(measure == "success" ? user : user + " strict");
      for (size_t row = 0; row < strategies.size(); ++row)
        table.rows[row].push_back(mean_cell(rate(strategies[row], Pointer() / checkpoint / measure / user)));
    }
  }
  return table;
}

Charts charts_of(const StoredRun& run, const FinalTests& tests) {
  if (!run.is_whole()) return {};
  const int64_t trials = std::strtoll(run.settings()["test.dialogues"].c_str(), nullptr, 10);
  std::map<std::string, std::map<std::string, std::map<int64_t, BySeed>>> success;  // [strategy][user][spent]
  auto trained = success;
  run.for_each_metric([&](const Json& line) {
    const auto strategy = line.at("strategy").get<std::string>();
    const auto spent = line.at(tests.unit).get<int64_t>();
    for (const std::string& user : tests.users) {
      BySeed& point = success[strategy][user][spent];
      point.trials = trials;
      point.add(line.at("seed"), line.at("success").at(user));
      trained[strategy][user][spent].add(line.at("seed"), line.at("trained_with").at(user));
    }
  });
  Charts charts;
  for (const std::string& user : tests.users) {
    Chart& chart = charts.success.emplace_back(
        Chart{"Success with " + user, "training " + tests.unit, "success (%)", {}});
    for (const std::string& strategy : tests.strategies)
      chart.series.push_back(mean_series(strategy, success[strategy][user]));
  }
  for (const std::string& name : tests.strategies) {
    const Strategy strategy = Strategy::parse(name, tests.users);
    if (!strategy.is_bandit() && strategy.kind != Strategy::Kind::kSequential) continue;
    Chart& chart = charts.shares.emplace_back(
        Chart{"Users drawn by " + name, "training " + tests.unit, "share (%)", {}});
    for (const std::string& user : tests.users)
      chart.series.push_back(step_series(user, trained[name][user]));
  }
  return charts;
}

std::string training_speed(const Json& results) {
  const Json& timing = results.at("timing");
  return fmt::format("Trained in {:.1f} s on {}: {:.0f} dialogues/s, {:.0f} turns/s.",
                     timing.at("seconds").get<double>(), timing.at("device").get<std::string>(),
                     timing.at("dialogues_per_second").get<double>(),
                     timing.at("turns_per_second").get<double>());
}

void add_cross_evaluation(ReportPage& page, const StoredRun& run, const FinalTests& tests) {
  page.heading("Cross-evaluation");
  page.paragraph("Strict success also requires that the user's goal was really met.");
  page.table("best", tests.cross_table("best"));
  ReportTable success = tests.cross_table("best", {"success"});
  success.title = "Success in % of the best checkpoint, by strategy and user";
  page.figure("heat-map", draw_heat_map(success));
  page.table("last", tests.cross_table("last"));
  page.paragraph(training_speed(tests.results));
  const Charts charts = charts_of(run, tests);
  if (!charts.success.empty()) page.heading("Learning curves");
  for (const Chart& chart : charts.success) page.figure(chart.title, draw_curves(chart));
  for (const Chart& chart : charts.shares) page.figure(chart.title, draw_shares(chart));
}

std::vector<Measure> success_measures(const FinalTests& tests) {
  std::vector<Measure> measures;
  for (const std::string& strategy : tests.strategies) {
    for (const std::string& user : tests.users) {
      measures.push_back({fmt::format("{}: success with {}", strategy, user),
                          tests.rate(strategy, Pointer("/best/success") / user)});
      measures.push_back({fmt::format("{}: strict success with {}", strategy, user),
                          tests.rate(strategy, Pointer("/best/strict_success") / user)});
    }
  }
  return measures;
}

}  // namespace throng
