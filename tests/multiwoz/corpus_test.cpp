// A corpus of one invented dialogue, in the layout of MultiWOZ 2.0.
#include "multiwoz/output.hpp"
#include "support/archives.hpp"
#include "support/support.hpp"

namespace throng::multiwoz {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Files = std::map<std::string, std::string>;

constexpr const char* kDialogues = R"({"A1.json": {
  "goal": {"message": "", "taxi": {}, "hotel": {"info": {"area": "north", "stars": "4"}, "book": {}, "reqt": ["phone"]}},
  "log": [
    {"text": "I'd like two hotels.", "metadata": {}},
    {"text": "The Elm Lodge is in the north. How many nights?",
     "metadata": {"hotel": {"semi": {"area": "north", "name": "not mentioned"}, "book": {"booked": []}}}},
    {"text": "Four stars.", "metadata": {}},
    {"text": "Booked, ref#QWERTYUI. Call 01223000111.",
     "metadata": {"hotel": {"semi": {"stars": "4"}, "book": {"booked": [{"reference": "QWERTYUI"}], "stay": "2"}}}}
  ]}, "B2.json": {"goal": {}, "log": []}})";

Files corpus_files() {
  return {{"data.json", kDialogues},
          {"dialogue_acts.json",
           R"({"A1": {"1": {"Booking-Request": [], "Hotel-Inform": []}, "9": "No Annotation",
             "2": {"Booking-Book": [["Ref", "QWERTYUI"]], "Hotel-Inform": [["Phone", " 01223000111"]]}}})"},
          {"valListFile.json", ""},
          {"testListFile.json", "A1.json\r\n"},
          {"hotel_db.json", R"([{"id": "0", "name": "elm lodge", "area": "north", "stars": "4"},
                                {"id": "1", "name": "oak house", "area": "north", "stars": "3"}])"},
          {"train_db.json",
           R"([{"trainID": "TR1", "leaveAt": "09:00"}, {"trainID": "TR2", "leaveAt": "16:00"}])"},
          {"restaurant_db.json", R"([{"id": "0"}])"},
          {"attraction_db.json", R"([{"id": "0"}])"},
          {"police_db.json", "[]"},
          {"hospital_db.json", "[]"},
          {"taxi_db.json", R"(["taxi_colors": ['red']])"}};
}

class MultiwozSample : public ::testing::Test {
 protected:
  PrepareOptions zipped(const Files& files) {
    Files members{{"__MACOSX/MULTIWOZ2 2/._data.json", "junk"}};
    for (const auto& [name, bytes] : files) members["MULTIWOZ2 2/" + name] = bytes;
    return {{testing::write_archive(folder / "corpus.zip", members), {}},
            folder.write("mapping.pair", "two\t2\n"),
            Split::kTest};
  }
  Predictions predicted(const std::string& json) {
    return read_predictions(folder.write("predicted.json", json));
  }
  Scores standard(const Predictions& predictions, const std::string& bookings = R"([[], ["hotel"]])") {
    return standard_scores(corpus, predictions, {folder.write("booked.json", "{\"a1\": " + bookings + "}")});
  }

  testing::TempFolder folder;
  PrepareOptions options = zipped(corpus_files());
  PreparedCorpus corpus = prepare_corpus(options);
};

TEST_F(MultiwozSample, RebuildsSpansAndSlots) {
  ASSERT_EQ(corpus.dialogues.size(), 1);
  const auto& turns = corpus.dialogues[0].turns;
  ASSERT_EQ(turns.size(), 2);
  EXPECT_EQ(turns[0].user, "i would like 2 hotels .");
  EXPECT_EQ(turns[0].response, "[value_name] is in the [value_area] . how many nights ?");
  EXPECT_EQ(turns[0].acts, "[hotel] [inform] name area [request] stay");
  EXPECT_EQ(turns[0].matches, "[db_2]");
  EXPECT_EQ(turns[1].response, "booked , [value_reference] . call [value_phone] .");
  EXPECT_EQ(turns[1].acts, "[hotel] [offerbooked] reference phone");
  EXPECT_EQ(turns[1].belief, "[hotel] area north stars 4 stay 2");
  EXPECT_EQ(turns[1].pointer, "0,1,0,0,0,1");
  EXPECT_THAT(summary_text(corpus, {}),
              HasSubstr("4 spans (1 references) in 2 turns, and 3 slots of 2 acts"));
}

TEST_F(MultiwozSample, AnUnpackedFolderReadsTheSame) {
  for (const auto& [name, bytes] : corpus_files()) (void)folder.write("unpacked/inner/" + name, bytes);
  options.source.archive = folder / "unpacked";
  EXPECT_EQ(gold_predictions(prepare_corpus(options)), gold_predictions(corpus));
  options.source.archive = folder.path();
  EXPECT_FAILS_WITH(prepare_corpus(options), "holds no data.json");
}

TEST_F(MultiwozSample, ASplitFileReplacesDialoguesAndTheHash) {
  options.source.split_files = {folder.write("test.json", R"({"A1": {"goal": {}, "log": [{"text": "Hi."},
    {"text": "It's x y", "metadata": {}, "dialog_act": {}, "span_info": [["A", "Addr", "", 1, 7], ["A", "Id", "", 9, 9]]}]}})")};
  const PreparedCorpus revised = prepare_corpus(options);
  EXPECT_EQ(revised.dialogues.at(0).turns.at(0).response, "it's [value_address]");
  EXPECT_NE(revised.identity.hash(), corpus.identity.hash());
}

TEST_F(MultiwozSample, ABrokenCorpusIsNamed) {
  Files files = corpus_files();
  files.erase("hotel_db.json");
  EXPECT_FAILS_WITH(prepare_corpus(zipped(files)), "has no hotel_db.json");
  files["data.json"] = R"({"A1.json": {"goal": {}, "log": [{"text": 3}]}})";
  EXPECT_FAILS_WITH(prepare_corpus(zipped(files)), "dialogue A1.json: a turn's text must be text, not 3");
  EXPECT_FAILS_WITH(PrepareOptions::fetched(folder.path()), "throng data fetch multiwoz-eval");
}

TEST_F(MultiwozSample, TheCacheFollowsItsInputsAndSurvivesDamage) {
  const Path cache = folder / "cache";
  const auto written = [&](const PreparedCorpus& prepared) {
    write_prepared(folder / "out.json", prepared);
    return read_bytes(folder / "out.json") +
           scores_json(ubar_scores(prepared, gold_predictions(prepared), {}), {});
  };
  for (int run = 0; run < 2; ++run) EXPECT_EQ(written(prepare_corpus(options, cache)), written(corpus));
  std::filesystem::resize_file(std::filesystem::directory_iterator(cache / "multiwoz")->path(), 300);
  EXPECT_EQ(written(prepare_corpus(options, cache)), written(corpus));
  options.mapping = folder.write("mapping.pair", "two\tboth\n");
  EXPECT_EQ(prepare_corpus(options, cache).dialogues[0].turns[0].user, "i would like both hotels .");
}

TEST_F(MultiwozSample, TrainTimesCompareTheRightWayUnlessAsked) {
  const auto trains = [this](TrainTimes times, const char* leave) {
    return DamdDatabase(corpus.cleaned_databases, times).rows("train", {{"leave", leave}});
  };
  EXPECT_THAT(trains(options.times, "15:00"), ElementsAre(1));
  EXPECT_THAT(trains(TrainTimes::kReversed, "15:00"), ElementsAre(0));
  EXPECT_THAT(trains(options.times, "soonest"), IsEmpty());
}

TEST_F(MultiwozSample, OneWrongVenueFailsTheStandardScorerOnly) {
  Predictions predictions = gold_predictions(corpus);
  EXPECT_EQ(standard(predictions).verdicts[0].reason(), "hotel: the goal rules out 1 of 2 offered");
  EXPECT_EQ(ubar_scores(corpus, predictions, {}).success.mean, 100);
  predictions[0].second[0].state = State{{"hotel", {{"Stars", "4"}}}};
  EXPECT_EQ(standard(predictions).combined.mean, 200);
  EXPECT_EQ(standard(predictions, "[[], []]").verdicts[0].reason(), "hotel: no reference");
  EXPECT_FAILS_WITH(standard(predictions, "[[]]"), "nothing for turn 2 of the dialogue a1");
}

TEST_F(MultiwozSample, MissingTurnsAndStatesAreScoredAndNamed) {
  const Predictions predictions = predicted(R"({"A1.json": [{"response": "Try [hotel]."}]})");
  const Scores scores = standard(predictions);
  EXPECT_THAT(scores.warnings,
              ElementsAre(HasSubstr("turns missing"), HasSubstr("gold states"), HasSubstr("[hotel]")));
  EXPECT_THAT(scores_text(scores, corpus.identity, true),
              ::testing::AllOf(HasSubstr("states: gold"), HasSubstr("not from the official"),
                               HasSubstr("a1  hotel: no venue was offered; hotel: no phone, no reference")));
  EXPECT_THAT(scores_json(scores, corpus.identity), HasSubstr(corpus.identity.hash()));
  EXPECT_FAILS_WITH(ubar_scores(corpus, predictions, {}), "--gold-state");
  EXPECT_EQ(standard(predicted(R"({"a1": []})")).combined.mean, 0);
}

TEST_F(MultiwozSample, TheEvaluatorsOwnStatesAndReferencesCanBeUsed) {
  const StandardOptions files{folder.write("booked.json", R"({"a1": [[]]})"), false,
                              folder.write("states.json", R"({"a1": [{"hotel": {"name": "elm lodg"}}]})"),
                              folder.write("references.json", R"({"a1": ["do try the NAME."]})")};
  const Scores scores =
      standard_scores(corpus, predicted(R"({"a1": [{"response": "Do try the [name] ."}]})"), files);
  EXPECT_EQ(scores.inform.mean, 100);
  EXPECT_EQ(scores.bleu.mean, 100);
}

TEST_F(MultiwozSample, PredictionsAreWrittenAsTheyAreRead) {
  Predictions predictions = gold_predictions(corpus);
  predictions[0].second[1] = {"a \"quoted\" café"};
  write_predictions(folder / "out.json", predictions);
  EXPECT_EQ(read_predictions(folder / "out.json"), predictions);
}

TEST_F(MultiwozSample, BadPredictionsAreRefusedWithTheirPlace) {
  const Slots cases{
      {"[]", "must be an object"},
      {"{}", "no dialogues"},
      {"{\n\"a1\": [,]}", "line 2"},
      {R"({"a1": [{"text": ""}]})", "dialogue a1: in turn 1, \"response\" is missing"},
      {R"({"a1": [{"response": "", "state": {"hotel": {"area": ["x"]}}}]})", "area must be text"},
      {R"({"a1": [], "A1.json": []})", "twice"},
      {R"({"b2": []})", "b2 is not in the split"},
      {R"({"a1": [{"response": ""}, {"response": ""}, {"response": ""}]})", "has 2 system turns"}};
  for (const auto& bad : cases) EXPECT_FAILS_WITH(standard(predicted(bad.first)), bad.second);
}

}  // namespace
}  // namespace throng::multiwoz
