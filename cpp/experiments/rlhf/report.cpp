#include "experiments/rlhf/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "experiments/rlhf/published.hpp"
#include "experiments/rlhf/report_tables.hpp"
#include "experiments/rlhf/report_training.hpp"
#include "experiments/rlhf/systems.hpp"
#include "experiments/rlhf/verdicts.hpp"

namespace throng {
namespace {

using namespace rlhf;
using namespace rlhf::exam;

constexpr double kPaperMillions = 82;  ///< Of parameters.

/// One way in which a run is not the paper's.
struct Shortfall {
  std::string label;  ///< Empty if each table's note says it anyway.
  std::string sentence;
};

bool has_cut_tests(const Scores& scores) {
  return std::ranges::any_of(scores.scores, [&](const Score& score) {
    if (is_fold(score.test)) return !scores.whole_folds;
    return score.units < (score.runs > 0 ? scores.split_goals : scores.split_dialogues);
  });
}

std::vector<Shortfall> shortfalls(const Json& results, const Scores& scores) {
  std::vector<Shortfall> all;
  const Json& model = results.at("model");
  const Json& corpus = results.at("corpus");
  if (model.at("from") == "scratch") {
    const double millions = model.at("parameters").get<double>() / 1e6;
    const std::string size = millions < kPaperMillions / 2 ? "small " : "";
    all.push_back({size + "model from scratch",
                   fmt::format("The model is a {}transformer of {:.2f} million parameters, trained from "
                               "scratch, where the paper tunes DistilGPT2's {} million.",
                               size, millions, kPaperMillions)});
  } else if (const std::string from = model.at("from");
             lower_case(from).find("distilgpt2") == std::string::npos) {
    all.push_back({"another model", fmt::format("The model is {}, where the paper tunes DistilGPT2.", from)});
  }
  if (model.at("compact_vocabulary") == true) {
    all.push_back({"compact vocabulary", fmt::format("The model's vocabulary is cut down to {} tokens.",
                                                     model.at("vocabulary").dump())});
  }
  if (corpus.at("official") != true) {
    const bool rebuilt = corpus.at("rebuilt_spans") != 0;
    all.push_back(
        {rebuilt ? "partly annotated copy of the corpus" : "unofficial corpus",
         rebuilt ? fmt::format("The corpus is not the official MultiWOZ 2.1 archive: its training split "
                               "is only partly annotated, and {} spans were rebuilt by rule.",
                               corpus.at("rebuilt_spans").dump())
                 : "The corpus is not the official MultiWOZ 2.1 archive."});
  }
  if (corpus.at("whole") != true)
    all.push_back(
        {"splits cut down",
         fmt::format("The splits were cut down to {} training, {} dev and {} test dialogues.",
                     corpus.at("train").dump(), corpus.at("dev").dump(), corpus.at("test").dump())});
  if (has_cut_tests(scores)) all.push_back({"", "Tests use a sample of the dialogues or goals."});
  if (scores.split != "test")
    all.push_back({"", "Tests use the dev split, and the paper's use the test split."});
  if (scores.user != "agenda")
    all.push_back({"", fmt::format("The simulated user is {}, and the paper's is agenda.", scores.user)});
  return all;
}

Words sentences_of(const std::vector<Shortfall>& shortfalls) {
  Words sentences;
  for (const Shortfall& shortfall : shortfalls) sentences.push_back(shortfall.sentence);
  if (!sentences.empty())
    sentences.emplace_back("These figures are therefore not comparable with the paper's.");
  return sentences;
}

/// Such as " (splits cut down)", for the titles of tables and figures.
std::string tag_of(const std::vector<Shortfall>& shortfalls) {
  Words labels;
  for (const Shortfall& shortfall : shortfalls) labels.push_back(shortfall.label);
  std::erase(labels, "");
  return labels.empty() ? "" : " (" + join(labels, "; ") + ')';
}

std::string description(const SystemKind& kind) {
  constexpr const char* kFeedback[] = {"", "the corpus's replies over M_0's",
                                       "each fold's own model's replies over M_0's", "the given preferences"};
  constexpr const char* kNoise[] = {"", ", with Gaussian noise in the reward model's loss",
                                    ", with Gumbel noise in the reward model's loss"};
  const std::string feedback =
      std::string(kFeedback[static_cast<int>(kind.feedback)]) + kNoise[static_cast<int>(kind.noise)];
  const std::string start = kind.full ? "M_full" : "M_0";
  switch (kind.method) {
    case Method::kTuned:
      return start + (kind.full ? ": tuned on all four folds" : ": tuned on one fold of four");
    case Method::kOnline:
      return start + ", then tuned on its own dialogues with the simulator";
    case Method::kPpo:
      return "M_0, then PPO on " + feedback;
    case Method::kDpo:
      return "M_0, then DPO on " + feedback;
    case Method::kIpo:
      return "M_0, then IPO on " + feedback;
    case Method::kCrowd:
      break;
  }
  return fmt::format(
      "M_0, then PPO on {}, in its own dialogues with {}", feedback,
      kind.strategy == "single" ? "one user" : fmt::format("a crowd under {} sampling", kind.strategy));
}

ReportTable systems_table(const Json& results) {
  const Words systems = results.at("systems");
  ReportTable table{"The systems", {"System", "Training"}};
  for (const SystemKind& kind : kSystemKinds) {
    if (std::ranges::count(systems, kind.name) > 0)
      table.rows.push_back({std::string(kind.name), description(kind)});
  }
  return table;
}

std::string introduction(const Json& results) {
  const Json& model = results.at("model");
  const auto text = [&](const char* key) { return results.at(key).get<std::string>(); };
  return fmt::format(
      "Tables are numbered as in {}, and values marked “paper” are its authors'. All others were measured by "
      "Throng {} on {} in {}, with a {}-layer model of width {} from {}, and the corpus {:.16}. The "
      "preferences of the systems named human and dist are synthetic: a rule made them, and no person "
      "compared any replies.",
      kCitation, text("version"), text("device"), text("precision"), model.at("layers").dump(),
      model.at("width").dump(), model.at("from").get<std::string>(),
      results.at("corpus").at("hash").get<std::string>());
}

using NamedTables = std::vector<std::pair<std::string, ReportTable>>;

/// Leaves out the tables that have no rows, and the heading if none has.
void add_part(ReportPage& page, const std::string& heading, const std::string& tag, NamedTables tables) {
  std::erase_if(tables, [](const auto& named) { return named.second.rows.empty(); });
  if (!tables.empty()) page.heading(heading);
  for (auto& [name, table] : tables) {
    table.title += tag;
    page.table(name, table);
  }
}

NamedTables simulator_tables(const Scores& scores) {
  NamedTables tables;
  for (const std::string& kind : scores.goal_kinds) {
    for (const std::string& hearing : scores.hearings)
      tables.emplace_back(fmt::format("simulator-{}-{}", kind, hearing),
                          simulator_table(scores, kind, hearing));
  }
  tables.emplace_back("simulator-users", users_table(scores));
  return tables;
}

}  // namespace

std::string rlhf_caveat(const Json& results) {
  return join(sentences_of(shortfalls(results, parse_scores(results.at("tests")))));
}

ReportPage rlhf_report(const StoredRun& run) {
  const Json& results = run.results();
  const Scores scores = parse_scores(results.at("tests"));
  const std::string tag = tag_of(shortfalls(results, scores));
  ReportPage page("The RLHF paper, run again");
  if (const std::string caveat = rlhf_caveat(results); !caveat.empty()) page.caveat(caveat);
  page.paragraph(introduction(results));
  for (const std::string& stoppage : stoppages(results)) page.notice(stoppage);
  add_part(page, "The paper's tables", tag,
           {{"table-1", table_1(scores)},
            {"further-systems", further_systems(scores)},
            {"table-2", table_2(scores)}});
  add_part(
      page, "Verdicts", tag,
      {{"verdicts-corpus", corpus_verdicts(scores)}, {"verdicts-simulator", simulator_verdicts(scores)}});
  add_part(page, "Systems", "", {{"systems", systems_table(results)}});
  add_part(page, "On the corpus", tag,
           {{"corpus-policy", corpus_table(scores, kPolicy)},
            {"corpus-end-to-end", corpus_table(scores, kEndToEnd)},
            {"corpus-response", corpus_table(scores, kResponse)},
            {"table-2-standard", standard_table_2(scores)}});
  add_part(page, "Against the simulator", tag, simulator_tables(scores));
  add_part(page, "Training", tag,
           {{"tuning", tuning_table(results)},
            {"preferences", preferences_table(results)},
            {"accuracy", accuracy_table(results)},
            {"online-dialogues", dialogues_table(results)},
            {"ppo", ppo_table(results)}});
  const TrainingCharts charts = training_charts(run);
  if (!charts.curves.empty()) {
    page.heading("Curves");
    page.paragraph("Points are means over windows of steps, and bands are 95% intervals over seeds" + tag +
                   '.');
  }
  for (const Chart& chart : charts.curves) page.figure(chart.title, draw_curves(chart));
  for (const Chart& chart : charts.shares) page.figure(chart.title, draw_shares(chart));
  add_part(page, "Time", "", {{"timing", time_table(results)}});
  return page;
}

std::string rlhf_summary(const Json& results) {
  const Scores scores = parse_scores(results.at("tests"));
  Words lines = sentences_of(shortfalls(results, scores));
  std::ranges::copy(stoppages(results), std::back_inserter(lines));
  Words parts;
  if (!lines.empty()) parts.push_back(join(lines, "\n") + '\n');
  std::vector<ReportTable> tables = {headline_table(scores), main_verdicts(scores)};
  if (tables.front().rows.empty())
    tables = {tuning_table(results), accuracy_table(results), ppo_table(results), table_2(scores)};
  for (const ReportTable& table : tables) {
    if (!table.rows.empty()) parts.push_back(table.title + '\n' + table_text(table));
  }
  parts.push_back(fmt::format(
      "Intervals are 95%{}.\nThe preferences named human and dist are synthetic. The report has all tests "
      "and verdicts.",
      results.at("seeds").size() > 1 ? ""
                                     : ", of the tests alone: one seed leaves training noise unmeasured"));
  return join(parts, "\n");
}

std::vector<Measure> rlhf_measures(const Json& results) {
  const Scores scores = parse_scores(results.at("tests"));
  std::vector<Measure> measures;
  for (const Score& score : scores.scores) {
    if (score.runs == 0 && score.figures.contains("combined")) {
      measures.push_back({fmt::format("{}: combined score, {}, {}", score.system, score.test,
                                      is_fold(score.test) ? "train" : scores.split),
                          score.figures.at("combined").by_seed, 2, "Corpus, UBAR scorer"});
    } else if (score.figures.contains("success") && score.test != kCrowd && score.test != kHeldOut) {
      const std::string setting = is_other_users(score.test)
                                      ? fmt::format("{}, {}", score.test, scores.main_test())
                                      : fmt::format("{}, {}", user_test(scores.user), score.test);
      measures.push_back({fmt::format("{}: success, {}, {}", score.system, setting, scores.split),
                          score.figures.at("success").by_seed, 2, "Simulator"});
    }
  }
  std::ranges::copy(training_measures(results), std::back_inserter(measures));
  return measures;
}

std::vector<Chart> rlhf_curves(const StoredRun& run) { return training_charts(run).curves; }

}  // namespace throng
