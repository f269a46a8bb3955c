#include "experiments/multiwoz_report.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "experiments/cross_evaluation.hpp"

namespace throng {
namespace {

using Pointer = Json::json_pointer;

struct Column {
  const char* key;
  const char* header;
  bool is_rate;  ///< A share of all the dialogues.
  int decimals;
};

constexpr Column kColumns[] = {{"success", "success", true, 1},
                               {"strict_success", "strict", true, 1},
                               {"complete", "complete", true, 1},
                               {"book_rate", "book rate", false, 1},
                               {"inform_precision", "precision", false, 1},
                               {"inform_recall", "recall", false, 1},
                               {"inform_f1", "F1", false, 1},
                               {"utterances", "utterances", false, 2},
                               {"unasked", "unasked", false, 2}};

FinalTests tests_of(const Json& results) { return {results, kMultiwozResultsFormat, "turns"}; }

/// A tiny test may have no goal that books, or none that asks.
bool is_defined(const FinalTests& tests, const Pointer& place) {
  return std::ranges::none_of(tests.results.at("runs"),
                              [&](const Json& run) { return run.at(place).is_null(); });
}

ReportTable evaluator_table(const FinalTests& tests, const std::string& user) {
  ReportTable table{fmt::format("With {}: the best checkpoint on {} dialogues, {}", user, tests.trials,
                                interval_words(tests.results.at("seeds"))),
                    {"strategy"}};
  table.note =
      "Rates are in %. Utterances are those of both sides. Unasked counts the slots given in a dialogue that "
      "were "
      "neither requested nor constraints. The rule system had the first seed's goals.";
  for (const Column& column : kColumns) table.header.emplace_back(column.header);
  for (const std::string& strategy : tests.strategies) {
    std::vector<Cell>& row = table.rows.emplace_back(1, strategy);
    for (const Column& column : kColumns) {
      const Pointer place = Pointer("/best") / column.key / user;
      row.push_back(is_defined(tests, place) ? mean_cell(column.is_rate ? tests.rate(strategy, place)
                                                                        : tests.figure(strategy, place),
                                                         column.decimals)
                                             : "n/a");
    }
  }
  std::vector<Cell>& row = table.rows.emplace_back(1, "rule system");
  for (const Column& column : kColumns) {
    const Json& value = tests.results.at("rule").at(column.key).at(user);
    row.push_back(value.is_null() ? "n/a"
                                  : mean_cell({{0}, {value.get<double>()}, column.is_rate ? tests.trials : 0},
                                              column.decimals));
  }
  return table;
}

/// Each strategy's mean over a group of users, seed by seed.
BySeed group_mean(const FinalTests& tests, const std::string& strategy, const Words& users) {
  BySeed mean = tests.rate(strategy, Pointer("/best/success") / users.front());
  for (size_t user = 1; user < users.size(); ++user) {
    const BySeed more = tests.rate(strategy, Pointer("/best/success") / users[user]);
    for (size_t seed = 0; seed < mean.values.size(); ++seed) mean.values[seed] += more.values[seed];
  }
  for (double& value : mean.values) value /= static_cast<double>(users.size());
  return mean;
}

ReportTable group_table(const FinalTests& tests) {
  const auto held_out = tests.results.at("held_out").get<Words>();
  Words seen = tests.users;
  std::erase_if(seen, [&](const std::string& user) { return std::ranges::count(held_out, user) > 0; });
  ReportTable table{"Mean success in % of the best checkpoint, by group of users", {"strategy"}};
  for (const std::string& strategy : tests.strategies) table.rows.push_back({strategy});
  for (const auto& [name, users] : {std::pair("available in training", seen), {"held out", held_out}}) {
    if (users.empty()) continue;
    table.header.emplace_back(name);
    for (size_t row = 0; row < table.rows.size(); ++row)
      table.rows[row].push_back(mean_cell(group_mean(tests, tests.strategies[row], users)));
  }
  return table;
}

std::string description(const Json& results) {
  const auto held_out = results.at("held_out").get<Words>();
  return fmt::format("ConvLab-2's MultiWOZ simulator at the level of acts, tested on {} goals.{}{}",
                     results.at("final_goals").get<std::string>(),
                     held_out.empty() ? "" : " Held out of training: " + join(held_out, ", ") + ".",
                     results.at("faults") == "none" ? "" : " Trained with ConvLab-2's faults.");
}

void add_failures_and_samples(ReportPage& page, const FinalTests& tests, const std::string& strategy) {
  page.subheading(strategy);
  Failures failures{strategy, tests.users, {}, std::vector<std::vector<BySeed>>(tests.users.size())};
  for (const auto& [cause, rate] : tests.results.at("rule").at("failures").at(tests.users.front()).items()) {
    failures.causes.push_back(cause);
    for (size_t user = 0; user < tests.users.size(); ++user)
      failures.rates[user].push_back(
          tests.rate(strategy, Pointer("/best/failures") / tests.users[user] / cause));
  }
  add_failures(page, "failures-" + strategy, failures);
  add_samples(page, tests.results.at("samples").at(strategy));
}

}  // namespace

ReportPage multiwoz_report(const StoredRun& run) {
  const FinalTests tests = tests_of(run.results());
  ReportPage page("Multi-domain MultiWOZ");
  page.paragraph(description(run.results()));
  page.heading("ConvLab-2's measures");
  if (tests.users.size() > 1) page.table("groups", group_table(tests));
  for (const std::string& user : tests.users) page.table("measures-" + user, evaluator_table(tests, user));
  add_cross_evaluation(page, run, tests);
  page.heading("Failures and sample dialogues");
  for (const std::string& strategy : tests.strategies) add_failures_and_samples(page, tests, strategy);
  return page;
}

std::string multiwoz_summary(const Json& results) {
  const FinalTests tests = tests_of(results);
  std::vector<ReportTable> tables{evaluator_table(tests, tests.users.front())};
  if (tests.users.size() > 1) tables = {tests.cross_table("best", {"success"}), group_table(tests)};
  std::string text = description(results) + "\n";
  for (const ReportTable& table : tables) text += fmt::format("{}.\n\n{}\n", table.title, table_text(table));
  return text + training_speed(results);
}

std::vector<Measure> multiwoz_measures(const Json& results) {
  const FinalTests tests = tests_of(results);
  std::vector<Measure> measures = success_measures(tests);
  for (const std::string& strategy : tests.strategies) {
    for (const std::string& user : tests.users) {
      const Pointer place = Pointer("/best/inform_f1") / user;
      if (is_defined(tests, place))
        measures.push_back(
            {fmt::format("{}: inform F1 with {}", strategy, user), tests.figure(strategy, place)});
    }
  }
  return measures;
}

std::vector<Chart> multiwoz_curves(const StoredRun& run) {
  return charts_of(run, tests_of(run.results())).success;
}

}  // namespace throng
