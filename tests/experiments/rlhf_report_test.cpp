// The RLHF paper's figures, verdicts and report, from made-up records whose answers are known.
#include <cmath>
#include <nlohmann/json.hpp>

#include "experiments/comparison.hpp"
#include "experiments/rlhf/examination.hpp"
#include "experiments/rlhf/ledger.hpp"
#include "experiments/rlhf/report.hpp"
#include "experiments/rlhf/report_tables.hpp"
#include "experiments/rlhf/test_settings.hpp"
#include "experiments/rlhf/verdicts.hpp"
#include "multiwoz/judge.hpp"
#include "support/support.hpp"

namespace throng::rlhf::exam {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::TempFolder;

constexpr int kUnits = 400;
constexpr const char* kMain = "plain_acts";

Ledger empty_ledger() {
  return Ledger({.split = "test",
                 .split_dialogues = kUnits,
                 .split_goals = kUnits,
                 .user = "agenda",
                 .goal_kinds = {"plain", "failing"},
                 .hearings = {"acts", "text"},
                 .held_out = {"hurried", "muddled"}});
}

/// The dialogues from `first` up to `end` succeed and the rest do not match. BLEU is 100, so the combined
/// score is 100 more than success.
Records corpus(int first, int end, int units = kUnits) {
  Records records{.inputs = {{"ubar", "states: gold"}}, .turns = 200, .well_formed = 150};
  for (int i = 0; i < units; ++i) {
    const int success = first <= i && i < end ? 1 : 0;
    records.ubar.push_back({1, success, success});
    records.ubar.back().bleu.add("it is in the north", "it is in the north");
  }
  return records;
}

/// The first goals succeed in every run, and the rest in none.
Records simulated(int successes, int runs = 1) {
  Records records{.goals = std::vector<GoalTally>(kUnits)};
  for (int goal = 0; goal < kUnits; ++goal) {
    multidomain::Verdict verdict{};
    verdict.success = goal < successes;
    verdict.exchanges = 7;
    for (int run = 0; run < runs; ++run) records.goals[goal] += GoalTally::of(verdict);
  }
  return records;
}

/// As the report would read them back.
Scores stored(const Ledger& ledger) { return parse_scores(Json::parse(scores_json(ledger.scores()).dump())); }

/// `ppo_human` against `m0` on the corpus, with a pair of records for each seed.
Scores duel(const std::vector<std::pair<Records, Records>>& seeds) {
  Ledger ledger = empty_ledger();
  for (int64_t seed = 0; const auto& [ppo, tuned] : seeds) {
    ledger.add("ppo_human", kPolicy, seed, ppo);
    ledger.add("m0", kPolicy, seed++, tuned);
  }
  return stored(ledger);
}

Finding finding(const std::vector<std::pair<Records, Records>>& seeds) {
  return judge(duel(seeds).gains.at(0));
}

Interval success(const Records& records, const char* test = kMain) {
  Ledger ledger = empty_ledger();
  ledger.add("m0", test, 0, records);
  return stored(ledger).scores.at(0).figures.at("success").interval();
}

/// The cell under `header` in the row that starts with `label`.
Cell cell_of(const ReportTable& table, const std::string& label, const std::string& header) {
  const auto row = std::ranges::find(table.rows, label, [](const auto& cells) { return cells.front().text; });
  if (row == table.rows.end()) return "no such row";
  return row->at(std::ranges::find(table.header, header) - table.header.begin());
}

TEST(RlhfScores, TheBootstrapOfARateIsTheBinomialInterval) {
  // 1.96 × sqrt(0.25 / 400) is 4.9 points. A thousand resamples place each end to about 0.2.
  const Interval interval = success(corpus(0, 200), kPolicy);
  EXPECT_EQ(interval.mean, 50);
  EXPECT_NEAR(interval.low, 45.1, 0.6);
  EXPECT_NEAR(interval.high, 54.9, 0.6);
}

TEST(RlhfScores, RunsThatRepeatAGoalsOutcomeDoNotNarrowTheInterval) {
  const Interval five = success(simulated(200, 5));
  EXPECT_EQ(five.mean, 50);
  EXPECT_EQ(five.high, success(simulated(200, 1)).high);
  EXPECT_NEAR(five.high, 54.9, 0.6);
}

TEST(RlhfScores, ARateOfZeroIsNotCertain) {
  // Wilson's upper end is 1.96² / (400 + 1.96²).
  EXPECT_NEAR(success(simulated(0)).high, 0.951, 1e-3);
}

TEST(RlhfScores, InformF1IsTheMeanOverDialoguesThatAsk) {
  Records records = simulated(0);
  EXPECT_FALSE(records.figures().contains("inform_f1"));
  multidomain::Verdict half{};
  half.true_positives = 1;
  half.false_negatives = 2;
  records.goals[3] = GoalTally::of(half);
  const Interval f1 = records.figures().at("inform_f1").interval();
  EXPECT_THAT((std::array{f1.mean, f1.low, f1.high}), ElementsAre(50, 50, 50));
}

TEST(RlhfScores, RecordsGiveEachScorersOwnFigures) {
  using multiwoz::BleuCounts;
  multiwoz::Scores ubar;
  ubar.scorer = "ubar";
  for (int i = 0; i < 40; ++i) {
    ubar.verdicts.push_back({std::to_string(i),
                             {{"hotel", i % 4 == 0 ? "no venue" : "", i % 3 == 0 ? Words{"phone"} : Words{}}},
                             {}});
    // No four words agree, so the two formulas for BLEU differ.
    ubar.verdicts.back().bleu.add(i % 2 == 0 ? "it is in a town" : "it is a town", "it is in the north");
  }
  multiwoz::Scores standard = ubar;
  standard.scorer = "standard";
  standard.verdicts[1].domains[0].mismatch = "another venue";
  summarize(ubar, &BleuCounts::damd);
  summarize(standard, &BleuCounts::sacrebleu);
  Records records;
  records.add(ubar);
  records.add(standard);
  const auto figures = records.figures();
  EXPECT_EQ(figures.at("match").whole, 75);
  EXPECT_EQ(figures.at("success").whole, 50);
  EXPECT_EQ(figures.at("standard_match").whole, 72.5);
  EXPECT_EQ(figures.at("combined").interval().low, ubar.combined.low);
  EXPECT_EQ(figures.at("standard_combined").interval().low, standard.combined.low);
}

TEST(RlhfScores, RecordsComeBackFromTheirFile) {
  const TempFolder folder;
  for (const Records& records : {corpus(0, 123), simulated(77, 2)}) {
    records.save(folder / "records.json");
    const auto figures = Records::load(folder / "records.json").figures();
    for (const auto& [name, figure] : records.figures()) EXPECT_EQ(figures.at(name).samples, figure.samples);
  }
  EXPECT_FAILS_WITH(Records::load(folder.write("short.json", R"({"format": 1})")), "short.json is damaged");
  EXPECT_FAILS_WITH(Records::load(folder.write("later.json", R"({"format": 9})")), "has format 9");
}

TEST(RlhfVerdicts, ASmallGainShowsOnlyIfItIsOnTheSameDialogues) {
  EXPECT_EQ(finding({{corpus(0, 212), corpus(0, 200)}}), Finding::kHolds);
  EXPECT_EQ(finding({{corpus(0, 200), corpus(0, 212)}}), Finding::kDoesNotHold);
  EXPECT_EQ(finding({{corpus(188, 400), corpus(0, 200)}}), Finding::kNotShown);
  EXPECT_NEAR(duel({{corpus(188, 400), corpus(0, 200)}}).gains.at(0).estimate.interval().mean, 3, 1e-9);
  EXPECT_EQ(finding({{corpus(0, 200), corpus(0, 200)}}), Finding::kIdentical);
  EXPECT_EQ(finding({{corpus(0, 5, 5), corpus(0, 0, 5)}}), Finding::kTooFewDialogues);
}

TEST(RlhfVerdicts, AGainMustOutlastBothTheSeedsAndTheDialogues) {
  const auto seeds = [](std::array<int, 3> ends, int first = 0) {
    std::vector<std::pair<Records, Records>> pairs;
    for (const int end : ends) pairs.emplace_back(corpus(first, first + end), corpus(0, 200));
    return pairs;
  };
  EXPECT_EQ(finding(seeds({238, 240, 242})), Finding::kHolds);
  // The gains are 0, 10 and 20 points: Student's interval is 4.303 × 10 / √3 to each side.
  const Gain scattered = duel(seeds({200, 240, 280})).gains.at(0);
  EXPECT_GT(scattered.estimate.bootstrap.low, 0);
  EXPECT_NEAR(scattered.estimate.interval().high, 10 + std::hypot(24.84, 2.6), 0.1);
  EXPECT_EQ(judge(scattered), Finding::kNotShown);
  EXPECT_EQ(finding(seeds({212, 212, 212}, 188)), Finding::kNotShown);
}

TEST(RlhfVerdicts, OnlySeedsThatBothSystemsHaveAreCompared) {
  Ledger ledger = empty_ledger();
  ledger.add("m0", kPolicy, 0, corpus(0, 0));
  ledger.add("m0", kPolicy, 1, corpus(0, 200));
  ledger.add("ppo_human", kPolicy, 1, corpus(0, 240));
  const ReportTable table = corpus_verdicts(stored(ledger));
  ASSERT_EQ(table.rows.size(), 1);
  const std::string claim = "RLHF beats tuning, partial annotation";
  EXPECT_EQ(cell_of(table, claim, "Gain").text, "+10.0");
  EXPECT_EQ(cell_of(table, claim, "Paper").text, "+2.4");
  EXPECT_THAT(cell_of(table, claim, "Verdict").asides, ElementsAre("one seed"));
  EXPECT_THAT(table.note, HasSubstr("Training noise is unmeasured"));
  const Scores two = duel({{corpus(0, 240), corpus(0, 200)}, {corpus(0, 241), corpus(0, 200)}});
  EXPECT_THAT(table_markdown(corpus_verdicts(two)), AllOf(HasSubstr("holds"), Not(HasSubstr("one seed"))));
}

TEST(RlhfVerdicts, EachClaimReadsItsOwnTestAndSide) {
  Ledger ledger = empty_ledger();
  ledger.add("m0", kPolicy, 0, corpus(0, 300));
  ledger.add("m0_online", kPolicy, 0, corpus(0, 200));
  ledger.add("m0", kMain, 0, simulated(200));
  ledger.add("m0_online", kMain, 0, simulated(240));
  ledger.add("m0_online", "failing_text", 0, simulated(0));
  ledger.add("m0", fold_test(2), 0, corpus(0, 300));
  ledger.add("m2", fold_test(2), 0, corpus(0, 200));
  ledger.add("crowd_single", user_test("hurried"), 0, simulated(100));
  ledger.add("crowd_single", user_test("muddled"), 0, simulated(200));
  ledger.add("crowd_uniform", user_test("hurried"), 0, simulated(220));
  ledger.add("crowd_uniform", user_test("muddled"), 0, simulated(200));
  ledger.add("crowd_adaptive", user_test("hurried"), 0, simulated(400));
  const Scores scores = stored(ledger);
  const auto verdicts = [](const ReportTable& table) {
    Words lines;
    for (const auto& row : table.rows) lines.push_back(join({row[0].text, row[2].text, row[3].text}, " | "));
    return lines;
  };
  EXPECT_THAT(verdicts(corpus_verdicts(scores)),
              ElementsAre("Online tuning hurts, partial annotation | holds | +25.0",
                          "In-distribution beats out-of-distribution, fold 2 | does not hold | −25.0"));
  EXPECT_THAT(verdicts(simulator_verdicts(scores)),
              ElementsAre("Online tuning helps, partial annotation | holds | +10.0",
                          "A uniform crowd beats one user: held-out users | holds | +15.0"));
  const ReportTable first = table_1(scores);
  EXPECT_THAT(cell_of(first, "m0_online", "Corpus: combined").asides, ElementsAre("paper 80.6"));
  EXPECT_THAT(cell_of(first, "m0_online", "Simulator: success").asides, ElementsAre("paper 98.0"));
  EXPECT_THAT(cell_of(first, "m0_online", "Simulator: success").text, ::testing::StartsWith("60.0 ± "));
  EXPECT_THAT(cell_of(simulator_table(scores, "failing", "text"), "m0_online", "Success").asides,
              ElementsAre());
  EXPECT_THAT(cell_of(table_2(scores), "m2", "UBAR: BLEU").asides, ElementsAre("paper 25.1"));
  EXPECT_EQ(cell_of(table_2(scores), "m2", "Well-formed turns").text, "75.0");
  EXPECT_THAT(cell_of(users_table(scores), "crowd_single", "Held-out mean").text,
              ::testing::StartsWith("37.5"));
}

Json made_up_results() {
  Json results = Json::parse(R"({
    "experiment": "rlhf", "version": "1", "device": "cpu", "precision": "fp32",
    "model": {"from": "distilgpt2", "parameters": 1500000, "vocabulary": 900, "layers": 2, "width": 8,
              "compact_vocabulary": false},
    "corpus": {"hash": "abc", "official": true, "train": 9, "dev": 8, "test": 7, "whole": true,
               "rebuilt_spans": 0},
    "seeds": [0], "systems": ["m0", "ppo_human"], "users": ["agenda"], "timing": {"seconds": 5},
    "stages": [
      {"name": "m0", "seed": 0, "reused": true, "results": {"seconds": 1, "steps": 2,
        "first": {"step": 0, "validation_loss": 6}, "best": {"step": 2, "validation_loss": 1.25},
        "last": {"step": 2, "validation_loss": 1.25}}},
      {"name": "preferences_human", "seed": 0, "reused": false,
       "results": {"seconds": 1, "pairs": 30, "equal": 10, "dialogues": 6}},
      {"name": "reward_human", "seed": 0, "reused": false, "results": {"seconds": 1, "steps": 2,
        "validation_pairs": 100, "first": {"step": 0, "validation_accuracy": 50},
        "best": {"step": 1, "validation_accuracy": 80}, "last": {"step": 2, "validation_accuracy": 75}}},
      {"name": "crowd_adaptive", "seed": 0, "reused": false, "results": {"seconds": 1, "steps": 2,
        "stopped": "all replies are <b>", "first": {"step": 0, "validation_reward": 0, "validation_kl": 0},
        "best": {"step": 1, "validation_reward": 1, "validation_kl": 1},
        "last": {"step": 2, "validation_reward": null, "validation_kl": 9}}}]})");
  results["tests"] = scores_json(duel({{corpus(0, 240), corpus(0, 200)}}));
  return results;
}

StoredRun store(const TempFolder& folder, const Json& results) {
  (void)folder.write("config.toml", "");
  (void)folder.write("metrics.jsonl", R"({"stage": "m0", "seed": 0, "step": 1, "loss": 4}
{"stage": "m0", "seed": 0, "step": 2, "loss": 2}
{"stage": "m0", "seed": 0, "step": 4, "loss": 1}
{"stage": "m0", "seed": 1, "step": 1, "loss": 2}
{"stage": "m0", "seed": 1, "step": 3, "loss": 0}
{"stage": "crowd_adaptive", "seed": 0, "step": 1, "loss": 1, "kl": 0.5}
{"stage": "crowd_adaptive", "seed": 0, "step": 1, "shares": {"agenda": 0.25, "terse": 0.75}}
)");
  return StoredRun(folder.write("results.json", results.dump()));
}

TEST(RlhfReport, ShowsWhatAPartialRunHas) {
  const TempFolder folder;
  const StoredRun run = store(folder, made_up_results());
  const ReportPage page = rlhf_report(run);
  const ReportPage::Files& files = page.exports();
  EXPECT_THAT(files.at("tables/table-1.md"), AllOf(HasSubstr("paper 99.5"), HasSubstr("states: gold"),
                                                   Not(HasSubstr("Simulator: success"))));
  EXPECT_THAT(files.at("tables/preferences.md"), HasSubstr("25.0"));
  EXPECT_THAT(files.at("tables/accuracy.md"), HasSubstr("80.0 ± 8.9"));
  EXPECT_TRUE(files.contains("figures/the-users-shares-in-crowd_adaptive.svg"));
  EXPECT_FALSE(files.contains("tables/table-2.md"));
  EXPECT_THAT(page.html(), AllOf(HasSubstr("stopped early: all replies are &lt;b&gt;"),
                                 HasSubstr("synthetic"), Not(HasSubstr("not comparable"))));
  const std::vector<Chart> curves = rlhf_curves(run);
  ASSERT_EQ(curves.size(), 2);
  ASSERT_EQ(curves[0].series.size(), 1);
  EXPECT_THAT(curves[0].series[0].y, ElementsAre(3, 1.5, 1));
  EXPECT_THAT(rlhf_summary(run.results()), HasSubstr("one seed leaves training noise unmeasured"));
  const Measure measure = rlhf_measures(run.results()).at(1);
  EXPECT_EQ(measure.name, "ppo_human: combined score, policy, test");
  EXPECT_NEAR(measure.by_seed.values.at(0), 160, 1e-3);

  Json untested = made_up_results();
  untested["tests"] = scores_json(empty_ledger().scores());
  EXPECT_THAT(rlhf_report(store(folder, untested)).html(),
              AllOf(HasSubstr("1.250"), Not(HasSubstr("Table 1"))));
}

TEST(RlhfReport, SaysBesideItsFiguresHowARunFallsShort) {
  Json results = made_up_results();
  EXPECT_EQ(rlhf_caveat(results), "");
  results["model"]["from"] = "scratch";
  results["corpus"].update({{"official", false}, {"rebuilt_spans", 12}, {"whole", false}});
  results["tests"].update({{"split", "dev"}, {"split_dialogues", 1000}});
  const auto says_all = AllOf(HasSubstr("from scratch"), HasSubstr("partly annotated"), HasSubstr("cut down"),
                              HasSubstr("sample"), HasSubstr("dev split"));
  const TempFolder folder;
  const ReportPage page = rlhf_report(store(folder, results));
  EXPECT_THAT(rlhf_summary(results), says_all);
  EXPECT_THAT(page.exports().at("tables/table-1.tex"), says_all);
  EXPECT_THAT(page.html(),
              HasSubstr("systems (small model from scratch; partly annotated copy of the corpus"));
}

TEST(RlhfReport, AComparisonKeepsCorpusAndSimulatorApart) {
  const std::array<TempFolder, 2> folders;
  std::vector<StoredRun> runs;
  for (int more = 0; const TempFolder& folder : folders) {
    Ledger ledger = empty_ledger();
    ledger.add("m0", kPolicy, 0, corpus(0, 200 + more));
    ledger.add("m0", kMain, 0, simulated(200 - more));
    Json results = made_up_results();
    results["tests"] = scores_json(ledger.scores());
    runs.push_back(store(folder, results));
    more += 40;
  }
  const ReportPage::Files files = compare_runs(runs).page.exports();
  EXPECT_THAT(files.at("tables/rlhf-corpus-ubar-scorer.md"),
              AllOf(HasSubstr("+10.00"), Not(HasSubstr("−10.00"))));
  EXPECT_THAT(files.at("tables/rlhf-simulator.md"), AllOf(HasSubstr("−10.00"), Not(HasSubstr("+10.00"))));
}

TestSettings settings_of(const std::string& text, const Words& crowd = {"agenda", "terse"}) {
  return TestSettings::read(Settings::parse(text, "test.toml"), crowd);
}

TEST(RlhfTestSettings, AUserThatTrainsIsNeverHeldOut) {
  const TestSettings settings = settings_of("", {"agenda", "hurried"});
  ASSERT_EQ(settings.held_out.size(), 1);
  EXPECT_EQ(settings.held_out[0].name, "muddled");
  EXPECT_EQ(settings.users.at(0).name, "hurried");
  EXPECT_FAILS_WITH(settings_of("held_out = ['terse']"), "which systems train with");
  EXPECT_FAILS_WITH(settings_of("users = ['fickle']"), "list it in held_out");
}

TEST(RlhfTestSettings, RefusesWhatItDoesNotKnow) {
  EXPECT_FAILS_WITH(settings_of("end_to_end = ['ppo']"), "ppo_human");
  EXPECT_FAILS_WITH(settings_of("hearings = []"), "must not be empty");
  EXPECT_FAILS_WITH(settings_of("goal_kinds = ['plain', 'plain']"), "repeats");
  EXPECT_FAILS_WITH(settings_of("split = 'train'"), "split");
}

TEST(RlhfTestSettings, AKeyRerunsOnlyTheTestsThatItAffects) {
  SKIP_WITHOUT_DATA("multiwoz21");
  SKIP_WITHOUT_DATA("multiwoz-eval");
  SKIP_WITHOUT_DATA("convlab2");
  Workshop workshop(testing::cpu_backend(), testing::data_path(), {"", 8, 8, 8},
                    {"scratch", Gpt2Config{.vocabulary = 400, .width = 8, .layers = 1, .heads = 1}}, "fp32");
  const auto folders = [&](const std::string& text) {
    const std::string usual = "goal_kinds = ['plain']\nheld_out = ['muddled']\n";
    Examination examination(Settings::parse(usual + text, "test.toml"), {"agenda"});
    examination.prepare(workshop);
    Plan plan("stages", "");
    const Stage& m0 = plan.add("m0", "", {}, {});
    examination.add_system(plan, 0, {"m0", Method::kTuned}, m0);
    examination.add_fold(plan, 0, 1, workshop.train, m0, plan.add("m1", "", {}, {}));
    std::map<std::string, Path> by_name;
    for (const Stage& stage : plan.stages()) by_name[stage.name] = stage.folder;
    return by_name;
  };
  auto usual = folders("");
  const auto rerun = [&](const std::string& text) {
    Words names;
    for (const auto& [name, folder] : folders(text)) {
      if (folder != usual[name]) names.push_back(name);
    }
    return join(names);
  };
  EXPECT_EQ(rerun("runs = 2"), "m0.plain_acts m0.plain_text");
  EXPECT_EQ(rerun("dialogues = 4"), "m0.end_to_end m0.policy");
  EXPECT_EQ(rerun("fold_dialogues = 2"), "m0.fold_1 m1.fold_1");
  EXPECT_EQ(rerun("hearings = ['acts', 'text']"), "m0.user_muddled");
  EXPECT_EQ(rerun("goals = 5000\nresponse = ['all']"), "m0.response");
  EXPECT_EQ(rerun("split = 'dev'"), "m0.end_to_end m0.plain_acts m0.plain_text m0.policy m0.user_muddled");
}

}  // namespace
}  // namespace throng::rlhf::exam
