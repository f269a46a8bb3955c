#include "experiments/rlhf/report_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "experiments/rlhf/published.hpp"
#include "experiments/rlhf/systems.hpp"
#include "experiments/views.hpp"

namespace throng::rlhf::exam {
namespace {

constexpr const char* kWellFormed = "well_formed";

struct Column {
  std::string header;
  std::string test;
  std::string figure;
  bool mean_only = false;
};
using Columns = std::vector<Column>;

Columns operator+(Columns first, const Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Columns corpus_columns(const std::string& heading, const std::string& test, const std::string& prefix = "") {
  return {{heading + ": match", test, prefix + "match"},
          {heading + ": success", test, prefix + "success"},
          {heading + ": BLEU", test, prefix + "bleu"},
          {heading + ": combined", test, prefix + "combined"}};
}

Columns ubar_columns(const std::string& test) {
  return Columns{{"Well-formed turns", test, kWellFormed}} + corpus_columns("UBAR", test);
}

Columns standard_columns(const std::string& test) {
  return corpus_columns("Standardised", test, "standard_");
}

Columns simulator_columns(const std::string& test) {
  return {{"Simulator: success", test, "success"},
          {"Simulator: complete", test, "complete"},
          {"Simulator: turns", test, "turns"}};
}

/// Fills a table row by row, and remembers what its note must say of the scores that it shows.
class Sheet {
 public:
  Sheet(const Scores& scores, std::string title, Words labels)
      : scores_(scores), table_{std::move(title), std::move(labels)} {}

  /// Leaves out a row with no figures. Every row must have the same headers.
  void add(std::vector<Cell> row, const std::string& system, const Columns& columns) {
    const auto labels = std::ssize(row);
    for (const Column& column : columns) row.push_back(cell(system, column));
    if (std::all_of(row.begin() + labels, row.end(), [](const Cell& own) { return own.text.empty(); }))
      return;
    if (table_.rows.empty())
      std::ranges::transform(columns, std::back_inserter(table_.header), &Column::header);
    table_.rows.push_back(std::move(row));
  }

  void add(std::span<const SystemKind> systems, const Columns& columns) {
    for (const SystemKind& kind : systems) add({std::string(kind.name)}, std::string(kind.name), columns);
  }

  /// Less its empty columns.
  ReportTable finish(const std::string& remark) {
    if (table_.rows.empty()) return table_;
    for (ptrdiff_t column = std::ssize(table_.header); column-- > 0;) {
      if (!std::ranges::all_of(table_.rows, [&](const auto& row) { return row[column].text.empty(); }))
        continue;
      table_.header.erase(table_.header.begin() + column);
      for (std::vector<Cell>& row : table_.rows) row.erase(row.begin() + column);
    }
    Words sentences = {remark};
    sentences.insert(sentences.end(), sizes_.begin(), sizes_.end());
    for (const auto& [scorer, inputs] : inputs_)
      sentences.push_back(
          fmt::format("Scored by {} scorer ({}).", scorer == "ubar" ? "UBAR's" : "the standardised", inputs));
    sentences.push_back(interval_note());
    table_.note = join(sentences);
    return table_;
  }

 private:
  Cell cell(const std::string& system, const Column& column) {
    const Score* score = scores_.find(system, column.test);
    if (score == nullptr) return {};
    if (column.figure == kWellFormed) return mean_cell({{0}, {score->well_formed}});
    const auto found = score->figures.find(column.figure);
    if (found == score->figures.end()) return {};
    const Estimate& estimate = found->second;
    if (column.mean_only) return fmt::format("{:.1f}", estimate.bootstrap.mean);
    remember(*score, column.figure.starts_with("standard_") ? "standard" : "ubar");
    seeds_.insert(estimate.by_seed.seeds.size());
    Cell cell(plus_minus(estimate.interval()));
    add_numbers(cell, "", estimate.interval());
    cell.numbers.insert(cell.numbers.end(), {{"bootstrap low", estimate.bootstrap.low},
                                             {"bootstrap high", estimate.bootstrap.high},
                                             {"seeds", estimate.by_seed.seeds.size()}});
    return beside_paper(cell, published(scores_, system, column.test, column.figure));
  }

  void remember(const Score& score, const std::string& scorer) {
    if (score.inputs.contains(scorer)) inputs_[scorer] = score.inputs.at(scorer);
    if (score.runs > 0) {
      sizes_.insert(fmt::format("Dialogues with {}: {} {} goals × {}.",
                                is_other_users(score.test) ? "each user" : scores_.user, score.units,
                                scores_.split, score.runs));
    } else {
      sizes_.insert(fmt::format(
          "Dialogues of {}: {}.",
          is_fold(score.test) ? fmt::format("D_{}", score.test.back()) : "the " + scores_.split + " split",
          score.units));
    }
  }

  [[nodiscard]] std::string interval_note() const {
    if (seeds_.empty() || *seeds_.rbegin() == 1)
      return "One seed ± the 95% interval of a bootstrap over dialogues or goals, without training noise.";
    const std::string least = seeds_.size() > 1 ? fmt::format("{} to ", *seeds_.begin()) : "";
    return fmt::format("Mean of {}{} seeds ± a 95% interval over both the seeds and the dialogues or goals.",
                       least, *seeds_.rbegin());
  }

  const Scores& scores_;
  ReportTable table_;
  std::set<std::string> sizes_;
  std::map<std::string, std::string> inputs_;
  std::set<size_t> seeds_;
};

constexpr const char* kSimulatorInputs =
    "Against the simulator the model is given the rule tracker's belief, and is judged by ConvLab-2's "
    "evaluator.";

std::string main_condition(const Scores& scores) {
  return condition_words(scores, scores.goal_kinds.front(), scores.hearings.front());
}

ReportTable main_table(const Scores& scores, const std::string& title, std::span<const SystemKind> systems) {
  Sheet sheet(scores, title, {"System"});
  sheet.add(systems, corpus_columns("Corpus", kPolicy) + simulator_columns(scores.main_test()));
  return sheet.finish(
      fmt::format("On the corpus the model is given gold beliefs and database tokens. {} It has {}.",
                  kSimulatorInputs, main_condition(scores)));
}

ReportTable folds_table(const Scores& scores, const std::string& title,
                        Columns (*columns)(const std::string&)) {
  Sheet sheet(scores, title, {"Model", "Data"});
  for (int fold = 1; fold < kFolds; ++fold) {
    for (const std::string& model : Words{"m0", fmt::format("m{}", fold)})
      sheet.add({model, fmt::format("D_{}", fold)}, model, columns(fold_test(fold)));
  }
  return sheet.finish(
      "The model is given gold beliefs and database tokens. A fold's own model is scored on dialogues that "
      "it was tuned on, so its lead includes what it memorised.");
}

}  // namespace

std::string condition_words(const Scores& scores, const std::string& goal_kind, const std::string& hearing) {
  return fmt::format("{} goals {} fail parts, {}", scores.split, goal_kind == "plain" ? "without" : "with",
                     hearing == "acts" ? "every listed act heard" : "only acts that the text carries heard");
}

ReportTable table_1(const Scores& scores) {
  return main_table(scores, "Table 1: the paper's systems", std::span(kSystemKinds).first(kPaperSystems));
}

ReportTable further_systems(const Scores& scores) {
  return main_table(scores, "Systems beyond the paper", std::span(kSystemKinds).subspan(kPaperSystems));
}

ReportTable headline_table(const Scores& scores) {
  Sheet sheet(scores,
              "On the corpus (gold beliefs, UBAR's scorer), and against the simulator\n(" +
                  main_condition(scores) + ')',
              {"System"});
  sheet.add(kSystemKinds, {{"Match", kPolicy, "match", true},
                           {"Success", kPolicy, "success", true},
                           {"BLEU", kPolicy, "bleu", true},
                           {"Combined", kPolicy, "combined"},
                           {"Simulator: success", scores.main_test(), "success"},
                           {"Turns", scores.main_test(), "turns", true}});
  return sheet.finish("");
}

ReportTable table_2(const Scores& scores) {
  return folds_table(scores, "Table 2: in-distribution and out-of-distribution models", ubar_columns);
}

ReportTable standard_table_2(const Scores& scores) {
  return folds_table(scores, "Table 2 by the standardised scorer", standard_columns);
}

ReportTable corpus_table(const Scores& scores, const std::string& test) {
  static const std::map<std::string, std::pair<const char*, const char*>> settings = {
      {kPolicy, {"Acts and response written", "beliefs and database tokens"}},
      {kEndToEnd, {"End to end: belief, acts and response written", "turn domains, for its database query"}},
      {kResponse, {"Response alone written", "beliefs, database tokens and acts"}}};
  const auto& [title, gold] = settings.at(test);
  Sheet sheet(scores, title, {"System"});
  sheet.add(kSystemKinds, ubar_columns(test) + standard_columns(test));
  return sheet.finish(fmt::format("The model is given gold {}.", gold));
}

ReportTable simulator_table(const Scores& scores, const std::string& goal_kind, const std::string& hearing) {
  const std::string test = simulator_test(goal_kind, hearing);
  Sheet sheet(scores, fmt::format("With {}: {}", scores.user, condition_words(scores, goal_kind, hearing)),
              {"System"});
  sheet.add(kSystemKinds, {{"Success", test, "success"},
                           {"Strict success", test, "strict_success"},
                           {"Complete", test, "complete"},
                           {"Turns", test, "turns"},
                           {"Inform F1", test, "inform_f1"}});
  return sheet.finish(kSimulatorInputs);
}

ReportTable users_table(const Scores& scores) {
  Columns columns;
  for (const std::string& user : scores.users) columns.push_back({user, user_test(user), "success"});
  if (scores.users.size() > 1) columns.push_back({"Their mean", kCrowd, "success"});
  for (const std::string& user : scores.held_out)
    columns.push_back({user + ", held out", user_test(user), "success"});
  if (scores.held_out.size() > 1) columns.push_back({"Held-out mean", kHeldOut, "success"});
  Sheet sheet(scores, "Success with other users: " + main_condition(scores), {"System"});
  sheet.add(kSystemKinds, columns);
  return sheet.finish(fmt::format(
      "{} No system trains with a held-out user, and only crowd_uniform and crowd_adaptive with the others.",
      kSimulatorInputs));
}

}  // namespace throng::rlhf::exam
