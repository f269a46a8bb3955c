// The paper's verdicts and tables on made-up counts, and `throng report` as users call it.
#include <nlohmann/json.hpp>

#include "data/csv.hpp"
#include "experiments/paper/published.hpp"
#include "experiments/paper/report_scores.hpp"
#include "experiments/paper/verdicts.hpp"
#include "support/command.hpp"

namespace throng::testing {
namespace {

using paper::Finding;
using ::testing::HasSubstr;

/// Seeds are far apart, so only pairing can show a small gain. Odd seeds do `wobble` better, and even ones
/// worse. `successes` is of 1,000 dialogues with each user, and strict success is 10 points lower.
paper::System system_with(const std::string& name, int successes, int wobble = 0, int converged_at = 3000,
                          int seeds = 8) {
  paper::System system{name,
                       name == "rule" ? "" : "default",
                       paper::kFourUsers,
                       name.starts_with("adaptive") ? 2000 : 0,
                       100,
                       {2000, 10000},
                       {},
                       {}};
  for (int seed = 0; seed < seeds; ++seed) {
    const int own = successes + 10 * (2 * seed + 1 - seeds) / 2 + (seed % 2 == 1 ? wobble : -wobble);
    system.runs.push_back({seed,
                           std::vector(7, paper::Counts{1000, own, own - 100, 4000, {1000 - own}}),
                           10000,
                           converged_at,
                           std::vector(4, std::vector{50, 90}),
                           {{500, 4000}, {500, 2000}, {500, 1000}, {500, 1000}}});
  }
  return system;
}

paper::Results made_up_results() {
  paper::Results results;
  results.note = "A small transformer stands in for DistilGPT2.";
  results.items = {"table_2", "figure_2", "figure_3"};
  results.learners = {"default"};
  results.causes = {"out of turns"};
  for (const std::string& role : paper::kSevenUsers) results.users.push_back({role, role, "", {}, {}});
  results.systems = {system_with("agen_t", 800),        system_with("agen_r", 890),
                     system_with("rnn_t", 600),         system_with("gpt", 900),
                     system_with("gpt_il", 930),        system_with("uniform_4", 910, 0, 5000),
                     system_with("adaptive_4", 910, 2), system_with("adaptive_3", 910, 2),
                     system_with("rule", 900)};
  results.systems[6].samples = {
      {"gpt", "<goal>", "out of turns", false, 0, {{"hello", "", "inform_type", "Which area?", "ask_type"}}}};
  return results;
}

paper::Verdict verdict_on(const paper::Results& results, const std::string& claim) {
  for (const paper::Verdict& verdict : main_verdicts(results, "default")) {
    if (verdict.claim == claim) return verdict;
  }
  fail("there is no verdict on \"{}\"", claim);
}

TEST(PaperReport, PublishedCellsGiveThePublishedMeans) {
  const std::map<std::string, double> means = {
      {"agen_t", 81.4},    {"agen_r", 91.7},     {"rnn_t", 63.6},     {"rnn_r", 58.9},
      {"gpt", 76.6},       {"gpt_il", 90.0},     {"uniform_4", 92.4}, {"adaptive_4", 92.9},
      {"uniform_5", 92.1}, {"adaptive_5", 92.6}, {"uniform_3", 85.4}, {"adaptive_3", 85.4}};
  const auto expect_mean = [](const std::string& system, const Words& users, double mean) {
    EXPECT_NEAR(paper::published_success(system, users).value_or(0), mean, 0.051)
        << system;  // It rounds to 0.1.
  };
  for (const auto& [system, mean] : means) expect_mean(system, paper::kSevenUsers, mean);
  for (int row = 0; const double mean : {82.0, 92.4, 83.0, 75.3, 91.8, 91.0, 88.0, 84.1}) {
    expect_mean(fmt::format("crl_{}_{}", row / 4 + 1, row % 4 + 1), paper::kFourUsers, mean);
    ++row;
  }
  Words eight = paper::kSevenUsers;
  eight.emplace_back("gpt_il");
  expect_mean("rnn", eight, 47.3);
  expect_mean("gpt_rnn", eight, 67.1);
  EXPECT_FALSE(paper::published_success("agen_t", eight));
}

TEST(PaperReport, VerdictsFallEitherWay) {
  const paper::Results results = made_up_results();
  const paper::Verdict best = verdict_on(results, "Adaptive beats the best single user");
  EXPECT_EQ(best.finding, Finding::kHolds);
  // Eight gains of 1 ± 0.2: the standard error is 0.2 / √7, and t is 2.365.
  EXPECT_NEAR(best.gains.interval().low, 1 - 2.365 * 0.2 / std::sqrt(7), 1e-3);
  EXPECT_EQ(best.remark, "91.0 against 90.0 for Sys-GPT");
  EXPECT_EQ(best.paper, "+1.21");
  EXPECT_EQ(verdict_on(results, "The same, on the unseen users").paper, "+2.33");
  EXPECT_EQ(verdict_on(results, "Adaptive beats uniform").finding, Finding::kUndecided);
  EXPECT_EQ(verdict_on(results, "Adaptive beats merging").finding, Finding::kReversed);
  EXPECT_EQ(verdict_on(results, "Four users beat three").finding, Finding::kIdentical);
  EXPECT_FAILS_WITH(verdict_on(results, "Five users beat four"), "no verdict");

  const std::vector<paper::Verdict> targets = target_verdicts(results);
  ASSERT_EQ(targets.size(), 2U);
  EXPECT_NEAR(targets[0].gains.interval().mean, 91 - 650.5 / 7, 1e-9);
  EXPECT_EQ(targets[1].remark, "81.0 against 80.0");
  EXPECT_EQ(targets[1].finding, Finding::kHolds);
}

TEST(PaperReport, FewSeedsAndRunsThatNeverConvergeDecideNothing) {
  paper::Results results = made_up_results();
  const auto speed = [&] { return verdict_on(results, "Adaptive converges before uniform"); };
  EXPECT_EQ(speed().finding, Finding::kHolds);
  EXPECT_EQ(speed().gains.interval().mean, 2000);
  for (int seed = 0; seed < 4; ++seed) results.systems[6].runs[seed].converged_at = 0;
  EXPECT_EQ(speed().finding, Finding::kUndecided);
  EXPECT_EQ(speed().remark, "6500 against 5000; runs that never converged: 4 and 0");
  results.systems[6].runs[4].converged_at = 0;
  EXPECT_EQ(speed().finding, Finding::kTooFewConverged);

  results.systems[6] = system_with("adaptive_4", 940, 0, 2000, 5);
  EXPECT_EQ(speed().finding, Finding::kTooFewSeeds);
  EXPECT_THAT(speed().remark, HasSubstr("5 converged within the warm-up"));
  results.systems[6].runs.resize(1);
  EXPECT_THAT(table_markdown(verdict_overview(results)), HasSubstr("| too few seeds (+3000) |"));
}

TEST(PaperReport, ForgettingIsTheLossSinceEachUsersOwnStage) {
  paper::Results results = made_up_results();
  for (int stage = 1; stage <= 4; ++stage) {
    paper::System& system = results.systems.emplace_back(system_with(fmt::format("crl_1_{}", stage), 500));
    for (paper::Run& run : system.runs) run.final[stage - 1].successes += 100 * stage;
  }
  const paper::Verdict verdict = verdict_on(results, "CRL forgets earlier users (case 1)");
  EXPECT_NEAR(verdict.gains.interval().mean, (10 + 20 + 30) / 3.0, 1e-9);
  EXPECT_EQ(verdict.paper, "+22.83");
}

TEST(ReportCommand, WritesThePaperFromItsResultsAlone) {
  const TempFolder folder;
  write_atomically(folder / "paper.json", results_json(made_up_results()).dump());
  const Finished finished = shell(
      folder, "throng report $T/paper.json && cd $T/paper-report && sha256sum -c --quiet report.sha256");
  ASSERT_EQ(finished.status, 0) << finished.errors;
  const std::string html = read_text(folder / "paper-report/report.html");
  for (const std::string& text :
       {finished.out, html, read_text(folder / "paper-report/tables/verdicts.md")}) {
    EXPECT_THAT(text, HasSubstr("+1.00 ± 0.18"));
    EXPECT_THAT(text, HasSubstr("A small transformer stands in"));
  }
  EXPECT_THAT(read_text(folder / "paper-report/figures/figure-2a-default.svg"),
              HasSubstr("A small transformer"));
  EXPECT_THAT(html, HasSubstr("No person took part"));
  EXPECT_THAT(html, HasSubstr("Which area?<small>ask_type</small><strong>Failed here: out of turns"));

  const CsvTable table = CsvTable::read(folder / "paper-report/tables/table-2-default.csv");
  const auto adaptive = [&](const char* column) {
    return std::stod(table.rows.at(6).at(table.column(column)));
  };
  EXPECT_EQ(adaptive("AgenR"), 91);
  EXPECT_EQ(adaptive("AgenR strict"), 81);
  EXPECT_EQ(adaptive("AgenR paper"), 89.5);
  EXPECT_NEAR(adaptive("Unseen: mean paper"), 94.7, 0.05);
  EXPECT_NEAR(adaptive("All: SD paper"), 5.3, 0.05);
  EXPECT_THAT(read_text(folder / "paper-report/figures/figure-3a-default.svg"), HasSubstr("adaptive: 50<"));
  EXPECT_FALSE(exists(folder / "paper-report/tables/table-7-default.csv"));
}

/// Copies a folder that version 0.1.0 wrote, less its checkpoints.
constexpr const char* kCopyReleased = "cp -r tests/experiments/released_run $T/old && cd $T && ";

TEST(ReportCommand, RebuildsAndComparesNewAndReleasedRuns) {
  const TempFolder folder;
  const Finished finished = shell(folder, std::string(kCopyReleased) +
                                              "throng run old/config.toml --device cpu dialogues=1000 --out "
                                              "new >/dev/null && cp new/report.html first && "
                                              "rm -r new/checkpoints new/figures new/report.html && throng "
                                              "report new && cmp first new/report.html && "
                                              "throng report old && throng report old new/");
  ASSERT_EQ(finished.status, 0) << finished.errors;
  EXPECT_THAT(read_text(folder / "old/report.html"), HasSubstr("did not count their failures"));
  EXPECT_EQ(read_text(folder / "old/report-earlier.html"),
            read_text(source_folder() / "tests/experiments/released_run/report.html"));
  EXPECT_THAT(read_text(folder / "old/tables/best.md"),
              HasSubstr("| adaptive | 32.0 ± 68.0 | 24.0 ± 76.0 |"));
  EXPECT_THAT(read_text(folder / "new/report.html"), HasSubstr("Failed here"));
  EXPECT_THAT(read_text(folder / "comparison/tables/must-settings.md"),
              HasSubstr("| dialogues | 500 | 1000 |"));
  EXPECT_THAT(read_text(folder / "comparison/figures/must-success-with-formal.svg"),
              HasSubstr("old: adaptive"));

  const double success =
      read_json(folder / "new/results.json")["strategies"]["adaptive"]["best"]["success"]["formal"]["mean"];
  const CsvTable compared = CsvTable::read(folder / "comparison/tables/must-results.csv");
  EXPECT_EQ(std::stod(compared.rows.at(0).at(compared.column("new less old"))), success - 32);
  const CsvTable failures = CsvTable::read(folder / "new/tables/failures-adaptive.csv");
  double failed = 0;
  for (size_t column = 1; column < failures.header.size(); column += 3)
    failed += std::stod(failures.rows.at(0).at(column));
  EXPECT_EQ(failed, 100 - success);
}

TEST(RunCommand, ResumesAReleasedRunWhoseConfigLacksNewerSettings) {
  const TempFolder folder;
  const std::string resume = "throng run old/config.toml --device cpu --out old --resume";
  const Finished finished = shell(folder, kCopyReleased + resume);
  EXPECT_EQ(finished.status, 0) << finished.errors;
  EXPECT_THAT(shell(folder, "cd $T && " + resume + " learner.hollow_reward=1").errors,
              HasSubstr("cannot resume with other settings"));
}

TEST(ReportCommand, ComparesEachExperimentWithItsOwnKind) {
  const TempFolder folder;
  const auto tuned = [&](const std::string& name, double loss, int vocabulary) {
    const Json model = {{"step", 9}, {"validation_loss", loss}};
    const Json results = {
        {"experiment", "tune"}, {"parameters", 100}, {"tokens", 50}, {"vocabulary", vocabulary},
        {"first", model},       {"best", model},     {"last", model}};
    return folder.write(name, results.dump()).string();
  };
  const Finished finished =
      shell(folder, fmt::format("throng report {} tests/experiments/released_run {} {} --out $T/out",
                                tuned("a/run.json", 2.5, 300),
                                folder.write("paper.json", results_json(made_up_results()).dump()).string(),
                                tuned("b/run.json", 2.25, 400)));
  ASSERT_EQ(finished.status, 0) << finished.errors;
  EXPECT_THAT(finished.out, HasSubstr("different vocabularies"));
  EXPECT_THAT(finished.out, HasSubstr("A small transformer"));
  EXPECT_THAT(read_text(folder / "out/tables/tune-results.md"),
              ::testing::AllOf(HasSubstr("| b/run.json less a/run.json |"),
                               HasSubstr("best model | 2.5000 | 2.2500 | −0.2500 |")));
  EXPECT_THAT(read_text(folder / "out/tables/paper-results.md"),
              HasSubstr("default, gpt: success | 90.00 ± 2.05 |"));
}

TEST(ReportCommand, BadInputIsNamedAndLosesNothing) {
  const TempFolder folder;
  ASSERT_EQ(shell(folder, std::string(kCopyReleased) + "mkdir empty && cp -r old other").status, 0);
  const auto error_of = [&](const std::string& script) {
    const Finished finished = shell(folder, "cd $T && rm -rf bad && cp -r old bad && " + script);
    EXPECT_EQ(finished.status, 1) << script;
    return finished.errors;
  };
  const auto after_edit = [&](const std::string& edit) {
    return error_of("sed -i " + edit + " && throng report bad");
  };
  EXPECT_THAT(error_of("throng report old absent"), HasSubstr("absent does not exist"));
  EXPECT_THAT(error_of("throng report empty"), HasSubstr("empty is not a run folder"));
  EXPECT_THAT(error_of("rm bad/results.json && throng report bad"), HasSubstr("has not finished"));
  EXPECT_THAT(error_of("throng report old/config.toml"), HasSubstr("is not valid JSON"));
  EXPECT_THAT(error_of("echo [] >list.json && throng report list.json"), HasSubstr("names no experiment"));
  EXPECT_THAT(error_of("throng report old old/results.json"), HasSubstr("given twice"));
  EXPECT_THAT(after_edit("s/must/later/ bad/results.json"), HasSubstr("does not know"));
  EXPECT_THAT(after_edit("'/\"format\"/s/1/2/' bad/results.json"), HasSubstr("format 2"));
  EXPECT_THAT(after_edit("s/runs/walks/ bad/results.json"),
              HasSubstr("bad/results.json is damaged: key 'runs'"));
  EXPECT_THAT(after_edit("2s/success/x/ bad/metrics.jsonl"), HasSubstr("metrics.jsonl, line 2 is damaged"));
  EXPECT_THAT(error_of("echo mine >bad/report.html && throng report bad"),
              HasSubstr("is not a file that a report wrote"));
  EXPECT_THAT(error_of("throng report old --out other"), HasSubstr("keeps its own report"));
  EXPECT_THAT(error_of("throng report old other --out old"), HasSubstr("keeps its own report"));
  EXPECT_THAT(error_of("throng report old --out old/config.toml"), HasSubstr("is not a folder"));
  EXPECT_EQ(shell(folder, "diff -r tests/experiments/released_run $T/old && ls $T").out,
            "bad\nempty\nlist.json\nold\nother\n");
}

}  // namespace
}  // namespace throng::testing
