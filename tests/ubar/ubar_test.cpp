#include <set>

#include "data/hub.hpp"
#include "multiwoz/score.hpp"
#include "nn/decode/plain_gpt2.hpp"
#include "nn/gpt2_trainer.hpp"
#include "support/support.hpp"
#include "ubar/decoding.hpp"

namespace throng::ubar {
namespace {

using multiwoz::PreparedDialogue;
using rlhf::Preference;
using testing::cpu_backend;

constexpr std::array kSettings = {Setting::kResponse, Setting::kPolicy, Setting::kEndToEnd};

Dialogues pointers_to(const std::vector<PreparedDialogue>& dialogues) {
  Dialogues pointers;
  for (const PreparedDialogue& dialogue : dialogues) pointers.push_back(&dialogue);
  return pointers;
}

multiwoz::PreparedTurn hotel_turn(const char* user, const char* belief, const char* matches, const char* acts,
                                  const char* response) {
  return {user, response, belief, acts, {"hotel"}, matches, "", {}};
}

/// Two dialogues, a table of hotels that fits them, and a small model.
class Ubar : public ::testing::Test {
 protected:
  Decoded decode_with(const Gpt2Weights& weights, Setting setting,
                      const GeneratorOptions& options = {.seats = 4}) {
    Generator generator(cpu_backend(), weights, options);
    Decoded decoded = decode(generator, format, database, dialogues, setting);
    counts = generator.counts();
    return decoded;
  }

  [[nodiscard]] Gpt2Weights memorised() const {
    PackedBatch batch;
    for (const Conversation& conversation : encode(format, dialogues))
      batch.add(conversation.tokens, std::vector(conversation.tokens.size(), 1.0F));
    Gpt2Trainer trainer(cpu_backend(), DType::kF32, model.weights, {.max_gradient_norm = 1}, batch.size());
    for (int step = 0; step < 300; ++step) {
      trainer.accumulate(batch, {});
      trainer.update(0.01F * (1 - static_cast<float>(step) / 300));
    }
    return trainer.model().weights();
  }

  std::vector<PreparedDialogue> corpus = {
      {"a",
       {},
       {},
       {},
       {hotel_turn("north", "[hotel] area north", "[db_2]", "[hotel] [request] stars", "stars ?"),
        hotel_turn("4", "[hotel] area north stars 4", "[db_1]", "[hotel] [inform] name",
                   "try [value_name] ."),
        hotel_turn("thanks", "[hotel] area north stars 4", "[db_1]", "", "bye")}},
      {"b",
       {},
       {},
       {},
       {hotel_turn("west", "[hotel] area west", "[db_0]", "[hotel] [nooffer]", "no [value_type]s")}}};
  Dialogues dialogues = pointers_to(corpus);
  multiwoz::DamdDatabase database{{{"hotel",
                                    {{{"name", "x"}, {"area", "north"}, {"stars", "4"}},
                                     {{"name", "y"}, {"area", "north"}, {"stars", "3"}}}}},
                                  multiwoz::TrainTimes::kCorrect};
  LanguageModel model = base_model({"", Gpt2Config{400, 256, 32, 1, 2, 64, 1e-5F, 0, 0, 0}}, dialogues, 1);
  Format format{model.tokenizer, 256};
  GeneratorCounts counts;
};

TEST_F(Ubar, ADialogueIsItsMarkedSpansAndItsTextGivesTheSameTokens) {
  const Conversation conversation = encode(format, dialogues)[1];
  const std::string prompt =
      "<sos_u> west <eos_u> <sos_b> [hotel] area west <eos_b> <sos_db> [db_0] <eos_db> <sos_a>";
  const std::string reply = "[hotel] [nooffer] <eos_a> <sos_r> no [value_type]s <eos_r>";
  EXPECT_EQ(format.text(conversation.prompt(0, 900)), prompt);
  EXPECT_EQ(format.text(conversation.reply(0)), reply);
  EXPECT_EQ(model.tokenizer.encode(prompt + reply), conversation.tokens);
  EXPECT_EQ(Format(model.tokenizer, 1024).window(), 900);
  EXPECT_FAILS_WITH(Format(model.tokenizer, 64), "needs at least 96");
  EXPECT_FAILS_WITH(Format(BpeTokenizer::learn({}, 300), 1024), "not a UBAR model");
}

TEST_F(Ubar, RepliesAreSplitAsUpstreamDoes) {
  const auto parts_of = [&](const char* text) {
    const Tokens tokens = model.tokenizer.encode(text);
    const Format::ReplyParts parts = format.split(tokens);
    return fmt::format("{}|{}|{}", format.plain(parts.acts), format.plain(parts.response), parts.well_formed);
  };
  EXPECT_EQ(parts_of("[bye] <eos_a> <sos_r> so long <eos_r>"), "[bye]|so long|true");
  EXPECT_EQ(parts_of("<eos_a> <sos_r> so <eos_r>"), "|so|true");
  EXPECT_EQ(parts_of("[bye] <sos_r> so <eos_r>"), "||false");
  EXPECT_EQ(parts_of("[bye] <eos_a> <sos_r> so long"), "[bye]|so long|false");
  EXPECT_EQ(parts_of("[bye] <eos_a> so <sos_r> <eos_r>"), "[bye]|so|false");
  EXPECT_EQ(parts_of("[bye] <eos_a> <sos_r> <eos_r>"), "[bye]||false");
  EXPECT_EQ(parts_of("[bye] <eos_a> <sos_r> so <sos_u> long <eos_r>"), "[bye]|so long|false");
  EXPECT_EQ(parts_of("[bye] <eos_a>"), "[bye]||false");
}

TEST_F(Ubar, AModelThatKnowsTheCorpusByHeartWritesItsTrainingSequences) {
  const Gpt2Weights weights = memorised();
  const std::vector<Conversation> gold = encode(format, dialogues);
  for (const Setting setting : kSettings) {
    const Decoded decoded = decode_with(weights, setting, {.seats = 4, .drafts = 0});
    EXPECT_EQ(decoded.conversations, gold);
    EXPECT_EQ(decoded.well_formed, 4);
    EXPECT_EQ(decoded.predictions[0].second[1].response, "try [value_name] .");
    EXPECT_EQ(decoded.predictions[1].second[0].state,
              setting == Setting::kEndToEnd ? std::optional(multiwoz::State{{"hotel", {{"area", "west"}}}})
                                            : std::nullopt);
    EXPECT_LT(counts.rows, gold[0].tokens.size() + gold[1].tokens.size()) << "no token is computed twice";
  }
  Generator generator(cpu_backend(), weights, {.seats = 2});
  const auto replies = reply_to_each(generator, format, gold);
  for (size_t i = 0; i < gold.size(); ++i) {
    ASSERT_EQ(replies[i].size(), gold[i].replies.size());
    for (size_t turn = 0; turn < replies[i].size(); ++turn)
      EXPECT_TRUE(std::ranges::equal(replies[i][turn], gold[i].reply(turn)));
  }
}

TEST_F(Ubar, ASettingSeesNoGoldTextOfWhatTheModelWrites) {
  const Gpt2Weights weights = testing::lively_gpt2(model.weights.config, 2);
  std::vector<Decoded> before;
  for (const Setting setting : kSettings) before.push_back(decode_with(weights, setting));
  using Turn = multiwoz::PreparedTurn;
  size_t first_blind = 0;
  for (const auto field : {&Turn::response, &Turn::acts, &Turn::belief}) {
    for (Turn& turn : corpus[0].turns) {
      turn.*field = "[train] day monday";
      if (field == &Turn::belief) turn.matches = "[db_3]";
    }
    for (size_t i = 0; i < kSettings.size(); ++i) {
      const Decoded after = decode_with(weights, kSettings[i]);
      EXPECT_EQ(after.conversations == before[i].conversations && after.predictions == before[i].predictions,
                i >= first_blind);
    }
    ++first_blind;
  }
}

TEST_F(Ubar, RamblingIsCutOffAndASmallCacheChangesNothing) {
  const Gpt2Weights weights = testing::lively_gpt2(model.weights.config, 2);
  const Decoded decoded = decode_with(weights, Setting::kPolicy);
  const Conversation& conversation = decoded.conversations[0];
  ASSERT_GT(conversation.replies[2].first, format.window());
  EXPECT_EQ(conversation.reply(2).size(), kLongestReply);
  EXPECT_EQ(conversation.tokens[conversation.replies[0].end], format.closes(Span::kResponse));
  EXPECT_EQ(decoded.turns, 4);
  EXPECT_EQ(decoded.well_formed, 0);
  EXPECT_EQ(decode_with(weights, Setting::kPolicy, {.seats = 1, .cache_tokens = 256}).conversations,
            decoded.conversations);
}

TEST_F(Ubar, APretrainedModelGetsDistinctRowsForItsNewTokens) {
  const testing::TempFolder folder;
  const Words texts(2, " north zebra");
  LanguageModel::from_scratch({300, 128, 8, 1, 1, 8}, texts, {}, 1).save(folder.path());
  for (const bool compact : {false, true}) {
    const LanguageModel base = base_model({folder.path(), {}, compact}, dialogues, 0);
    const Format adapted(base.tokenizer, 128);
    EXPECT_EQ(adapted.words("north").size(), 1);
    EXPECT_EQ(adapted.words("zebra").size() > 1, compact);
    const auto table = base.weights.file.floats("transformer.wte.weight", {base.tokenizer.size(), 8});
    std::set<float> firsts;
    for (const AddedToken& token : added_tokens()) firsts.insert(table[8L * base.tokenizer.id(token.text)]);
    EXPECT_EQ(firsts.size(), 66);
  }
}

TEST(UbarCorpus, SamplesAndFoldsHoldEachDialogueOnce) {
  multiwoz::PreparedCorpus corpus;
  for (int i = 0; i < 20; ++i) {
    const auto split = i < 18 ? multiwoz::Split::kTrain : multiwoz::Split::kDev;
    corpus.dialogues.push_back(
        {fmt::format("{:02}", i), split, {}, {}, std::vector<multiwoz::PreparedTurn>(i + 1)});
  }
  const Dialogues all = dialogues_of(corpus, multiwoz::Split::kTrain, 100);
  ASSERT_EQ(all.size(), 18);
  EXPECT_EQ(trainable(all), Dialogues(all.begin() + 1, all.begin() + 16));
  const Dialogues sample = dialogues_of(corpus, multiwoz::Split::kTrain, 7);
  EXPECT_EQ(sample.size(), 7);
  EXPECT_TRUE(std::ranges::includes(all, sample));
  Dialogues dealt;
  for (const Dialogues& fold : folds_of(all, 4, RandomKey::from_seed(1))) {
    EXPECT_TRUE(fold.size() == 4 || fold.size() == 5);
    dealt.insert(dealt.end(), fold.begin(), fold.end());
  }
  EXPECT_TRUE(std::ranges::is_permutation(dealt, all));
  EXPECT_NE(folds_of(all, 4, RandomKey::from_seed(1)), folds_of(all, 4, RandomKey::from_seed(2)));
  EXPECT_FAILS_WITH(folds_of(sample, 8, {}), "7 dialogues cannot make 8 folds");
}

TEST(UbarCorpus, TheTestSetHasUpstreamsTokensAndScoresAfterARoundTrip) {
  SKIP_WITHOUT_DATA("multiwoz-eval");
  SKIP_WITHOUT_DATA("multiwoz21");
  Path folder;
  try {
    folder = resolve_model("distilgpt2");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  BpeTokenizer tokenizer = BpeTokenizer::load(folder);
  for (const AddedToken& token : added_tokens()) tokenizer.add_token(token);
  EXPECT_EQ(tokenizer.size(), 50323);
  const Format format(tokenizer, 1024);
  EXPECT_EQ(format.words("i want to leave after 17:15 ."),
            (Tokens{1312, 765, 284, 2666, 706, 1596, 25, 1314, 764}));

  const auto corpus =
      prepare_corpus(multiwoz::PrepareOptions::fetched(testing::data_path(), multiwoz::Split::kTest));
  const Dialogues dialogues = dialogues_of(corpus, multiwoz::Split::kTest);
  size_t tokens = 0;
  multiwoz::Predictions predictions;
  for (const Conversation& conversation : encode(format, dialogues)) {
    tokens += conversation.tokens.size();
    ASSERT_EQ(tokenizer.encode(format.text(conversation.tokens)), conversation.tokens);
    auto& turns = multiwoz::entry(predictions, dialogues[predictions.size()]->id);
    for (size_t turn = 0; turn < conversation.replies.size(); ++turn)
      turns.push_back({format.plain(format.split(conversation.reply(turn)).response)});
  }
  EXPECT_EQ(tokens, 496508);
  const multiwoz::Scores scores = ubar_scores(corpus, predictions, {.gold_state = true});
  EXPECT_EQ(fmt::format("{:.1f} {:.1f} {:.2f}", scores.inform.mean, scores.success.mean, scores.bleu.mean),
            "95.5 92.0 100.00");
}

TEST(Preferences, ComeBackFromAFileAsTheyWere) {
  const testing::TempFolder folder;
  const std::vector<Preference> given = {{"a \"b\"\n", " café", "\\", "mul1"}, {"c", "d", "e"}};
  rlhf::write_preferences(folder / "p.jsonl", given);
  const std::vector<Preference> read = rlhf::read_preferences(folder / "p.jsonl");
  ASSERT_EQ(read.size(), 2);
  for (const auto field :
       {&Preference::prompt, &Preference::chosen, &Preference::rejected, &Preference::dialogue}) {
    for (size_t i = 0; i < read.size(); ++i) EXPECT_EQ(read[i].*field, given[i].*field);
  }
}

TEST(Preferences, ABadLineIsNamed) {
  const testing::TempFolder folder;
  const auto read = [&](const std::string& line) {
    const std::string good = R"({"prompt": "a", "chosen": "b", "rejected": "c", "dialogue": 7, "by": "x"})";
    return rlhf::read_preferences(folder.write("p.jsonl", "\xEF\xBB\xBF" + good + "\r\n\r\n" + line));
  };
  EXPECT_EQ(read("").at(0).dialogue, "7");
  EXPECT_FAILS_WITH(read("{"), "p.jsonl, line 3 is not valid JSON");
  EXPECT_FAILS_WITH(read("[]"), "line 3 must be one object");
  EXPECT_FAILS_WITH(read(R"({"prompt": "a", "chosen": ["b"]})"), "line 3 needs a string named \"chosen\"");
  EXPECT_FAILS_WITH(read(R"({"prompt": "a", "chosen": "b", "rejected": ""})"),
                    "line 3: \"rejected\" is empty");
  EXPECT_FAILS_WITH(read(R"({"prompt": "a", "chosen": "b", "rejected": "c", "dialogue": []})"),
                    "line 3: \"dialogue\"");
  EXPECT_FAILS_WITH(rlhf::read_preferences(folder.write("none.jsonl", "\n")), "holds no preferences");
}

TEST_F(Ubar, PreferencesAreGroupedAndEncodedAsIfOneByOne) {
  const std::vector<Preference> given = {{"<sos_u> no <sos_a> stars <sos_a>", "a", "b"},
                                         {"west", "a", "b", "named"},
                                         {"<sos_u> no <sos_a>", "a", "b"},
                                         {"<sos_u> no <sos_a>", "[bye]", " [bye]"},
                                         {"nor", "a", "b"},
                                         {"north", "a", "b"},
                                         {"north", "a", "b", "named"},
                                         {"zebra", "a", "a"}};
  const rlhf::EncodedPreferences encoded = rlhf::encode_preferences(given, model.tokenizer, 100, 100);
  EXPECT_EQ(encoded.pairs, 6);
  EXPECT_EQ(encoded.equal, 2);
  const std::vector<std::vector<int>> expected = {{0, 2}, {1, 6}, {4, 5}};
  ASSERT_EQ(encoded.groups.size(), expected.size());
  for (size_t group = 0; group < expected.size(); ++group) {
    ASSERT_EQ(encoded.groups[group].size(), 2);
    for (size_t i = 0; i < 2; ++i)
      EXPECT_EQ(encoded.groups[group][i].prompt, model.tokenizer.encode(given[expected[group][i]].prompt));
  }
}

TEST_F(Ubar, APromptGivesWayToItsRepliesWhichAreNeverCut) {
  const auto prompt_of = [&](const char* rejected, int window, int positions) {
    const Preference given{"12345678", "+", rejected, "", "line 9"};
    return format.text(
        rlhf::encode_preferences({&given, 1}, model.tokenizer, window, positions).groups[0][0].prompt);
  };
  EXPECT_EQ(prompt_of("123", 5, 100), "45678");
  EXPECT_EQ(prompt_of("123", 5, 4), "8");
  EXPECT_FAILS_WITH(prompt_of("123", 5, 3), "line 9: a reply has 3 tokens");
  EXPECT_FAILS_WITH(prompt_of("", 5, 100), "line 9: the prompt or a reply is empty");
}

TEST_F(Ubar, PreferencesInAnotherFormatAreRefused) {
  const auto check = [&](const char* prompt, const char* chosen, const char* rejected) {
    const Preference given{prompt, chosen, rejected, "", "line 9"};
    check_preferences(format, {&given, 1});
  };
  const char* reply = " [bye] <eos_a> <sos_r> bye <eos_r>";
  EXPECT_NO_THROW(check("<sos_u> hi <eos_u> <sos_a>", reply, " [bye] [bye]"));
  EXPECT_FAILS_WITH(check("hi", reply, reply), "line 9: the prompt must end with <sos_a>");
  EXPECT_FAILS_WITH(check("<sos_a>", "bye", reply), "line 9: the chosen reply must have the form");
  EXPECT_FAILS_WITH(check("<sos_a>", reply, " \n"), "line 9: a reply is blank");
  std::vector<Preference> many(10, {"<sos_a>", reply, "no", "", "line 1"});
  many[3] = {"<sos_a>", " [bye] <eos_a> <sos_r> bye bye", "no", "", "line 4"};
  EXPECT_NO_THROW(check_preferences(format, many));
  many[7].chosen = "bye";
  EXPECT_FAILS_WITH(check_preferences(format, many), "line 4: the chosen reply");
}

}  // namespace
}  // namespace throng::ubar
