#include "experiments/must_report.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "report/heat_map.hpp"
#include "rl/transcript.hpp"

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

/// The stored results of the final tests.
struct FinalTests {
  explicit FinalTests(const Json& json)
      : results(json), users(json.at("users").get<Words>()), trials(json.at("final_dialogues")) {
    require(json.at("format") == kMustResultsFormat,
            "the results have format {}, and this version reads format {}", json.at("format").dump(),
            kMustResultsFormat);
    for (const auto& [name, summary] : json.at("strategies").items()) strategies.push_back(name);
    require(!users.empty() && !strategies.empty(), "the results have no users or no strategies");
  }

  [[nodiscard]] BySeed rate(const std::string& strategy, const Pointer& place) const {
    return over_seeds(results.at("runs"), strategy, place, trials);
  }

  [[nodiscard]] std::string caption(const std::string& checkpoint) const {
    return fmt::format(
        "Success in % after {} dialogues: the {} checkpoint on {} new dialogues with each user, {}",
        results.at("dialogues").get<int64_t>(), checkpoint, trials, interval_words(results.at("seeds")));
  }

  [[nodiscard]] ReportTable cross_table(const std::string& checkpoint,
                                        const Words& measures = {"success", "strict_success"}) const {
    ReportTable table{caption(checkpoint), {"strategy"}};
    for (const std::string& strategy : strategies) table.rows.push_back({strategy});
    for (const std::string& measure : measures) {
      for (const std::string& user : users) {
        table.header.push_back(measure == "success" ? user : user + " strict");
        for (size_t row = 0; row < strategies.size(); ++row)
          table.rows[row].push_back(
              mean_cell(rate(strategies[row], Pointer() / checkpoint / measure / user)));
      }
    }
    return table;
  }

  const Json& results;
  Words users;
  Words strategies;
  int64_t trials;
};

std::string speed(const Json& results) {
  const Json& timing = results.at("timing");
  return fmt::format("Trained in {:.1f} s on {}: {:.0f} dialogues/s, {:.0f} turns/s.",
                     timing.at("seconds").get<double>(), timing.at("device").get<std::string>(),
                     timing.at("dialogues_per_second").get<double>(),
                     timing.at("turns_per_second").get<double>());
}

/// Runs that the first release tested have no counts of failures, and its results have no samples.
void add_failures_and_samples(ReportPage& page, const FinalTests& tests, const std::string& strategy) {
  page.subheading(strategy);
  const auto uncounted = [&](const Json& run) {
    return run.at("strategy") == strategy && !run.at("best").contains("failures");
  };
  if (std::ranges::any_of(tests.results.at("runs"), uncounted)) {
    page.paragraph("The version that tested these policies did not count their failures by cause.");
  } else {
    Failures failures{strategy, tests.users, {}, std::vector<std::vector<BySeed>>(tests.users.size())};
    for (int ending = index_of(Ending::kUnsatisfied); ending < kEndings; ++ending) {
      failures.causes.emplace_back(cause_of(static_cast<Ending>(ending)));
      for (size_t user = 0; user < tests.users.size(); ++user)
        failures.rates[user].push_back(
            tests.rate(strategy, Pointer("/best/failures") / tests.users[user] / kEndingNames[ending]));
    }
    add_failures(page, "failures-" + strategy, failures);
  }
  if (tests.results.contains("samples")) add_samples(page, tests.results.at("samples").at(strategy));
}

struct Charts {
  std::vector<Chart> success;  ///< One for each user.
  std::vector<Chart> shares;   ///< One for each strategy that changes its mix of users.
};

Charts charts_of(const StoredRun& run, const FinalTests& tests) {
  if (!run.is_whole()) return {};
  const int64_t trials =
      std::atoll(run.settings()["test.dialogues"]
                     .c_str());  // NOLINT(bugprone-unchecked-string-to-number-conversion): zero is safe
  std::map<std::string, std::map<std::string, std::map<int64_t, BySeed>>>
      success;  // [strategy][user][dialogues]
  auto trained = success;
  run.for_each_metric([&](const Json& line) {
    const auto strategy = line.at("strategy").get<std::string>();
    const auto dialogues = line.at("dialogues").get<int64_t>();
    for (const std::string& user : tests.users) {
      BySeed& point = success[strategy][user][dialogues];
      point.trials = trials;
      point.add(line.at("seed"), line.at("success").at(user));
      trained[strategy][user][dialogues].add(line.at("seed"), line.at("trained_with").at(user));
    }
  });
  Charts charts;
  for (const std::string& user : tests.users) {
    Chart& chart =
        charts.success.emplace_back(Chart{"Success with " + user, "training dialogues", "success (%)", {}});
    for (const std::string& strategy : tests.strategies)
      chart.series.push_back(mean_series(strategy, success[strategy][user]));
  }
  for (const std::string& name : tests.strategies) {
    const Strategy strategy = Strategy::parse(name, tests.users);
    if (!strategy.is_bandit() && strategy.kind != Strategy::Kind::kSequential) continue;
    Chart& chart =
        charts.shares.emplace_back(Chart{"Users drawn by " + name, "training dialogues", "share (%)", {}});
    for (const std::string& user : tests.users)
      chart.series.push_back(step_series(user, trained[name][user]));
  }
  return charts;
}

}  // namespace

Json summarise_strategies(const MustConfig& config, const Json& runs) {
  Json strategies = Json::object();
  for (const Strategy& strategy : config.strategies) {
    for (const char* checkpoint : {"best", "last"}) {
      Json& summary = strategies[strategy.name][checkpoint];
      for (const std::string& user : config.users) {
        const auto of = [&](const char* measure) {
          return over_seeds(runs, strategy.name, Pointer() / checkpoint / measure / user,
                            config.final_dialogues);
        };
        for (const char* measure : {"success", "strict_success"}) {
          const Interval interval = of(measure).interval();
          summary[measure][user] = {{"mean", interval.mean}, {"low", interval.low}, {"high", interval.high}};
        }
        summary["turns"][user] = mean_of(of("turns").values);
      }
    }
  }
  return strategies;
}

ReportPage must_report(const StoredRun& run) {
  const Json& results = run.results();
  const FinalTests tests(results);
  ReportPage page("MUST on " + results.at("task").at("name").get<std::string>());
  page.paragraph(results.at("task").at("description").get<std::string>());
  page.heading("Cross-evaluation");
  page.paragraph("Strict success also requires that the user's goal was really met.");
  page.table("best", tests.cross_table("best"));
  ReportTable success = tests.cross_table("best", {"success"});
  success.title = "Success in % of the best checkpoint, by strategy and user";
  page.figure("heat-map", draw_heat_map(success));
  page.table("last", tests.cross_table("last"));
  page.paragraph(speed(results));
  const Charts charts = charts_of(run, tests);
  if (!charts.success.empty()) page.heading("Learning curves");
  for (const Chart& chart : charts.success) page.figure(chart.title, draw_curves(chart));
  for (const Chart& chart : charts.shares) page.figure(chart.title, draw_shares(chart));
  page.heading("Failures and sample dialogues");
  for (const std::string& strategy : tests.strategies) add_failures_and_samples(page, tests, strategy);
  return page;
}

std::string must_summary(const Json& results) {
  const ReportTable table = FinalTests(results).cross_table("best");
  return fmt::format("{}\n{}.\n\n{}\n{}", results.at("task").at("description").get<std::string>(),
                     table.title, table_text(table), speed(results));
}

std::vector<Measure> must_measures(const Json& results) {
  const FinalTests tests(results);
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

std::vector<Chart> must_curves(const StoredRun& run) {
  return charts_of(run, FinalTests(run.results())).success;
}

}  // namespace throng
