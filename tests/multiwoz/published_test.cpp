// The real corpus, against the output and the scores of the original programs.
#include <nlohmann/json.hpp>

#include "data/archive.hpp"
#include "data/corpora.hpp"
#include "data/json.hpp"
#include "multiwoz/output.hpp"
#include "support/http_server.hpp"
#include "support/support.hpp"

namespace throng::multiwoz {
namespace {

using testing::data_path;

constexpr const char* kExpected = "multiwoz-eval/test_preprocessed_expected.json.gz";
constexpr const char* kUbar = "multiwoz-eval/predictions/ubar.json.gz";
constexpr const char* kAugpt = "multiwoz-eval/predictions/augpt.json.gz";

PreparedCorpus test_set() {
  PrepareOptions options = PrepareOptions::fetched(data_path(), Split::kTest);
  options.times = TrainTimes::kReversed;
  return prepare_corpus(options);
}

std::string figures(const Scores& scores) {
  return fmt::format("{:.1f} {:.1f} {:.2f}", scores.inform.mean, scores.success.mean, scores.bleu.mean);
}

std::string domain_figures(const Scores& scores) {
  Words parts;
  for (const auto& [domain, part] : scores.domains) {
    parts.push_back(fmt::format("{:.1f}/{:.1f}", part.inform.mean, part.success.mean));
  }
  return join(parts);
}

TEST(MultiwozPublished, ThePinsFitTheRealFiles) {
  SKIP_WITHOUT_DATA(kMappingFile);
  const testing::HttpServer server({});
  std::vector<CorpusFile> files = multiwoz_eval_files();
  for (CorpusFile& file : files) file.remote.url = server.url();
  EXPECT_EQ(fetch_corpus(files, data_path()).size(), files.size());
  EXPECT_TRUE(server.requests().empty());
}

TEST(MultiwozPublished, PreprocessingEqualsDamds) {
  SKIP_WITHOUT_DATA(kExpected);
  const testing::TempFolder folder;
  write_prepared(folder / "test.json", test_set());
  const Json ours = read_json(folder / "test.json")["dialogues"];
  const Json expected = parse_json(read_unpacked_text(data_path(kExpected)), kExpected);
  ASSERT_EQ(ours.size(), 1000);
  ASSERT_EQ(expected.size(), 1000);
  for (const auto& dialogue : expected.items()) {
    ASSERT_EQ(ours.at(dialogue.key()).at("log").dump(), dialogue.value().dump()) << dialogue.key();
  }
}

TEST(MultiwozPublished, TheStandardScorerGivesThePublishedScores) {
  SKIP_WITHOUT_DATA(kUbar);
  SKIP_WITHOUT_DATA(kAugpt);
  const PreparedCorpus corpus = test_set();
  const StandardOptions options{fetched_file(data_path(), kBookedDomainsFile)};
  const Scores ubar = standard_scores(corpus, read_predictions(data_path(kUbar)), options);
  EXPECT_EQ(figures(ubar), "83.4 70.3 17.88");
  EXPECT_EQ(domain_figures(ubar), "92.4/71.5 83.8/68.8 89.9/74.1 100.0/77.4 92.5/81.0");
  const Scores augpt = standard_scores(corpus, read_predictions(data_path(kAugpt)), options);
  EXPECT_EQ(figures(augpt), "76.6 60.5 16.47");
  EXPECT_EQ(domain_figures(augpt), "87.1/60.1 74.6/59.4 82.6/61.1 100.0/71.3 97.2/79.4");

  // For a plain rate the bootstrap estimates Wilson's interval, give or take its own noise.
  const Interval wilson = rate_interval(ubar.success.mean, 1000);
  EXPECT_NEAR(ubar.success.low, wilson.low, 0.4);
  EXPECT_NEAR(ubar.success.high, wilson.high, 0.4);
}

TEST(MultiwozPublished, UbarsScorerEqualsTheOriginal) {
  SKIP_WITHOUT_DATA(kUbar);
  const PreparedCorpus corpus = test_set();
  const Predictions ubar = read_predictions(data_path(kUbar));
  Predictions gold = gold_predictions(corpus);
  const UbarOptions published{true, TrainTimes::kReversed};
  const UbarOptions corrected{true, TrainTimes::kCorrect};
  EXPECT_EQ(figures(ubar_scores(corpus, gold, published)), "95.5 92.0 100.00");
  EXPECT_EQ(figures(ubar_scores(corpus, gold, corrected)), "96.5 93.0 100.00");
  EXPECT_EQ(figures(ubar_scores(corpus, ubar, published)), "94.4 81.0 16.81");
  EXPECT_EQ(figures(ubar_scores(corpus, ubar, corrected)), "95.1 81.5 16.81");
  EXPECT_EQ(figures(ubar_scores(corpus, ubar, {})), "90.0 77.0 16.81");
  for (auto& [id, turns] : gold) {
    for (PredictedTurn& turn : turns) {
      turn.response =
          "[value_name] [value_id] [value_phone] [value_address] [value_postcode] [value_reference]";
    }
  }
  EXPECT_EQ(figures(ubar_scores(corpus, gold, published)), "97.7 96.3 0.00");
}

TEST(MultiwozPublished, UbarsSpacingCostsAPointOfBleu) {
  SKIP_WITHOUT_DATA(kUbar);
  const PreparedCorpus corpus = test_set();
  const Regex stuck("(?:[.?!,]|n't|'s|'m|'ve|'re)(?= |$)");
  BleuCounts counts;
  for (const auto& [id, turns] : read_predictions(data_path(kUbar))) {
    for (size_t i = 0; i < turns.size(); ++i) {
      counts.add(stuck.replace_all(turns[i].response, " $0"), corpus.find(id)->turns[i].response);
    }
  }
  EXPECT_NEAR(counts.damd(), 17.81, 0.005);
}

TEST(MultiwozPublished, RebuildsTheHiddenAnnotationOfDev) {
  SKIP_WITHOUT_DATA(kConvlabDevFile);
  const Corpus dev = read_corpus(CorpusSource::fetched(data_path()), Split::kDev);
  const auto worse = [](const Agreement& agreement) {
    return std::min(agreement.precision(), agreement.recall());
  };
  const RebuildQuality with_acts = measure_rebuilding(dev, Hidden::kSpans);
  EXPECT_GE(worse(with_acts.spans), 99);
  EXPECT_GE(worse(with_acts.references), 99);
  const RebuildQuality without = measure_rebuilding(dev, Hidden::kSpansAndSlots);
  EXPECT_GE(worse(without.spans), 93.5);
  EXPECT_GE(worse(without.references), 98);
  EXPECT_GE(worse(without.act_slots), 89.5);
}

}  // namespace
}  // namespace throng::multiwoz
