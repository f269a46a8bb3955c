#include "experiments/must_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "experiments/cross_evaluation.hpp"
#include "rl/transcript.hpp"

namespace throng {
namespace {

using Pointer = Json::json_pointer;

FinalTests tests_of(const Json& results) { return {results, kMustResultsFormat, "dialogues"}; }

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

}  // namespace

Json summarise_strategies(const MustConfig& config, const Json& runs) {
  Json strategies = Json::object();
  for (const Strategy& strategy : config.strategies)
    strategies[strategy.name] =
        summarise_runs(runs, strategy.name, config.users, config.final_dialogues, {"turns"});
  return strategies;
}

ReportPage must_report(const StoredRun& run) {
  const Json& results = run.results();
  const FinalTests tests = tests_of(results);
  ReportPage page("MUST on " + results.at("task").at("name").get<std::string>());
  page.paragraph(results.at("task").at("description").get<std::string>());
  add_cross_evaluation(page, run, tests);
  page.heading("Failures and sample dialogues");
  for (const std::string& strategy : tests.strategies) add_failures_and_samples(page, tests, strategy);
  return page;
}

std::string must_summary(const Json& results) {
  const ReportTable table = tests_of(results).cross_table("best");
  return fmt::format("{}\n{}.\n\n{}\n{}", results.at("task").at("description").get<std::string>(),
                     table.title, table_text(table), training_speed(results));
}

std::vector<Measure> must_measures(const Json& results) { return success_measures(tests_of(results)); }

std::vector<Chart> must_curves(const StoredRun& run) {
  return charts_of(run, tests_of(run.results())).success;
}

}  // namespace throng
