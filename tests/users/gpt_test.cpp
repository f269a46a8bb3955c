#include <gtest/gtest.h>

#include "data/folders.hpp"
#include "nn/language_model.hpp"
#include "rl/transcript.hpp"
#include "support/environment.hpp"
#include "support/tasks.hpp"
#include "users/gpt/training.hpp"
#include "users/kinds.hpp"
#include "users/simulated_corpus.hpp"

namespace throng::gpt {
namespace {

using testing::cpu_backend;
using testing::sample_task;

constexpr const char* kOneStage = "[[stages]]\nsimulated = \"formal\"\n";
constexpr const char* kSmall = R"([gpt]
from = "scratch"
width = 48
layers = 1
vocabulary = 600
decoding.precision = "fp32"
training = { tokens = 700000, batch_tokens = 768, learning_rate = 8e-3, warmup_steps = 20, epochs = 20 }
corpora = { simulated = 400, system_dialogues = 4000 })";
constexpr const char* kUntaught = R"([gpt]
from = "scratch"
width = 16
layers = 1
vocabulary = 400
positions = 256
training = { tokens = 1, batch_tokens = 128 }
corpora = { simulated = 12, system_dialogues = 1 })";

Task task_with(const testing::EditedTask& folder, const char* models, const Words& users) {
  Task task = folder.load();
  UserKinds(Settings::parse(models, "models.toml")).add(cpu_backend(), task, users);
  return task;
}

testing::EditedTask& add_user(testing::EditedTask& folder, const std::string& name, const std::string& keys) {
  return folder.write("users/" + name + ".toml", "model = \"gpt\"\n" + keys);
}

struct Played {
  Score score;
  Words transcripts;
  uint64_t answered;
};

Played play(Backend& backend, const Task& task, int dialogues, uint32_t cache_entries) {
  Environment environment(backend, task, testing::sample_classifier(), cache_entries);
  const Evaluation evaluation =
      evaluate(environment, {Chooser::kRule}, {cast_of(task, {"imitator"}), dialogues, 0, true});
  Played played{evaluation.scores[0], {}, environment.answered()};
  for (int i = 0; i < dialogues; ++i)
    played.transcripts.push_back(transcribe(environment, evaluation, i).text());
  return played;
}

SlotSet slot(const char* name) { return bit(sample_task().schema.find(name)->index); }

CorpusDialogue refused_dialogue() {
  Span no_offer;
  no_offer.informed = {kNoOffer};
  return {{static_cast<SlotSet>(slot("gear") | slot("size")), slot("gear"), slot("fee")},
          {{"hi", {}, {{UserAct::kInformType, slot("gear")}}, "value_gear, please.", "drums, please."},
           {"none.", no_offer, {{UserAct::kInformTypeChange, slot("gear")}}, "value_gear?", "piano?"},
           {"none.", no_offer, {}, "bye", "bye"}}};
}

BpeTokenizer byte_tokenizer() { return BpeTokenizer::learn({}, 400, added_tokens(sample_task().schema)); }

/// What the network has read when it predicts the last token of a batch.
std::string last_path(const PackedBatch& batch, const BpeTokenizer& tokenizer) {
  Tokens path;
  for (int64_t row = batch.size() - 1; row >= 0; row = batch.parents[row])
    path.insert(path.begin(), batch.tokens[row]);
  return tokenizer.decode(path);
}

TEST(GptFormat, TheReleasedFormSeesOneTurnAndThePapersSeesAll) {
  const BpeTokenizer tokenizer = byte_tokenizer();
  WordEncoder encoder(tokenizer);
  const auto last_sequence = [&](Form form, int positions) {
    PackedBatch batch;
    Example(scripts_of(sample_task().schema, form, refused_dialogue()).back(), encoder, positions)
        .add_to(batch, 1);
    return last_path(batch, tokenizer);
  };
  const std::string empty = " [eos_constraint] [eos_book] [eos_select] [eos_recommend] [eos_request]";
  const std::string refusal = " none . [eos_resp] nooffer" + empty;
  const std::string goal = " want gear size else gear ask fee [eos_goal]";
  EXPECT_EQ(last_sequence({}, 1000),
            " nooffer" + empty + " piano ? [eos_utt]" + refusal + goal + " [eos_pol] bye [eos_utt]");
  EXPECT_EQ(last_sequence({.acts = false}, 1000),
            " nooffer" + empty + " piano ? [eos_utt]" + refusal + goal + " bye [eos_utt]");
  const std::string opening = empty + " [eos_utt] hi [eos_resp]" + empty;
  EXPECT_EQ(last_sequence({.whole_history = true}, 1000),
            opening + goal + " [inform_type] gear [eos_pol] drums , please . [eos_utt]" + refusal +
                " want gear size new gear ask fee [eos_goal] [inform_type_change] gear [eos_pol] piano ? "
                "[eos_utt]" +
                refusal + " want gear size ask fee [eos_goal] [eos_pol] bye [eos_utt]");
  EXPECT_EQ(last_sequence({.whole_history = true}, 20), opening);
}

TEST(GptFormat, ReadsTheLeadingActAndTheSentence) {
  const BpeTokenizer tokenizer = byte_tokenizer();
  WordEncoder encoder(tokenizer);
  const auto read = [&](const std::string& text, Form form = {}) -> std::string {
    const std::optional<Reply> reply = parse_reply(form, tokenizer, encoder(text));
    return reply ? fmt::format("{}: {}", kUserActNames[index_of(reply->act)], reply->sentence) : "unparsable";
  };
  EXPECT_EQ(read("[goodbye] [ask_info] fee [inform_type] [eos_pol] the fee! thanks! [eos_utt]"),
            "ask_info: the fee thanks");
  EXPECT_EQ(read("[inform_type] [make_reservation] [eos_pol] for value_gear"),
            "make_reservation: for value_gear");
  EXPECT_EQ(read("[anything_else] [eos_pol] please book it"), "make_reservation: please book it");
  EXPECT_EQ(read("[anything_else] [eos_pol] book another one"), "anything_else: book another one");
  EXPECT_EQ(read("[goodbye] [eos_pol] bye [ask_info] [eos_goal]"), "goodbye: bye");
  for (const char* text :
       {"", "gear [eos_pol] hello", "[goodbye] bye [eos_utt]", "[goodbye] [eos_pol] ! [eos_utt]"})
    EXPECT_EQ(read(text), "unparsable") << text;
  EXPECT_EQ(read("hello [eos_utt]", {.acts = false}), "inform_type: hello");
  EXPECT_EQ(read("[eos_utt]", {.acts = false}), "unparsable");
}

TEST(SimulatedCorpus, RecordsAnAgendaUserWithItsOwnSystem) {
  const UserCorpus corpus =
      Simulation(cpu_backend(), sample_task(), "formal", {100, 4000, {}}).play(cpu_backend());
  ASSERT_EQ(corpus.size(), 100U);
  int finished = 0;
  int offers = 0;
  for (const CorpusDialogue& dialogue : corpus) {
    EXPECT_EQ(dialogue.turns[0].system, kGreeting);
    EXPECT_EQ(dialogue.turns[0].acts.at(0).slots & ~dialogue.goal.first, 0);
    if (dialogue.turns.back().acts.at(0).act == UserAct::kGoodbye) ++finished;
    for (const CorpusTurn& turn : dialogue.turns) {
      EXPECT_EQ(turn.said.find("value_"), std::string::npos);
      EXPECT_EQ(std::ranges::count(turn.span.informed, kNoOffer) > 0,
                turn.system == "no studio offers that.");
      EXPECT_EQ(!turn.span.requested.empty(),
                turn.system.starts_with("which") || turn.system.starts_with("tell"));
      if (turn.system.find("room with") == std::string::npos) continue;
      ++offers;
      ASSERT_EQ(turn.span.informed.size(), 4U);
      for (const std::string& value : turn.span.informed)
        EXPECT_THAT(turn.system, ::testing::HasSubstr(value));
    }
  }
  EXPECT_GT(finished, 90);
  EXPECT_GT(offers, 90);
}

class GptUser : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Forms, GptUser, ::testing::Values("", "form = \"paper\"\n", "acts = false\n"));

TEST_P(GptUser, LearnsToHoldADialogueWhateverTheCache) {
  testing::EditedTask folder;
  const Task task =
      task_with(add_user(folder, "imitator", std::string(GetParam()) + kOneStage), kSmall, {"imitator"});
  const Played cached = play(cpu_backend(), task, 200, 1 << 12);
  // A network that has learnt nothing gets no strict success, as it never asks for what it wants.
  EXPECT_GT(cached.score.strict_success, 50) << join(cached.transcripts).substr(0, 3000);
  EXPECT_LT(cached.score.failures[index_of(Ending::kUnparsable)], 5);
  const Played uncached = play(cpu_backend(), task, 200, 0);
  EXPECT_EQ(uncached.transcripts, cached.transcripts);
  EXPECT_GT(uncached.answered, cached.answered);
  EXPECT_EQ(play(cpu_backend(), task, 1, 0).transcripts[0], cached.transcripts[0]);
}

TEST(GptKind, SharesStagesAndIgnoresTheOtherUsers) {
  static_cast<void>(testing::sample_classifier());
  const testing::TempFolder cache;
  std::filesystem::copy(cache_folder() / "models", cache / "models");
  const auto stages_kept = [&] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator(cache / "models"),
        [](const auto& entry) { return entry.path().filename().string().starts_with("gpt-user"); });
  };
  testing::ScopedEnvironment variables;
  variables.set("THRONG_CACHE", cache.path().string());
  const auto before = stages_kept();
  testing::EditedTask folder;
  const std::string first = "[[stages]]\nsimulated = [\"formal\", \"casual\"]\n";
  add_user(folder, "one", first + kOneStage);
  add_user(folder, "two", first + "[[stages]]\nsimulated = \"casual\"\n");
  const Task both = task_with(folder, kUntaught, {"one", "two"});
  EXPECT_EQ(stages_kept() - before, 3);
  EXPECT_NE(both.user_signatures.back(), both.user_signatures[both.user_index("one")]);
  for (const auto& entry : std::filesystem::directory_iterator(cache / "models")) {
    if (entry.path().filename().string().starts_with("gpt-user")) remove(entry.path());
  }
  EXPECT_EQ(task_with(folder, kUntaught, {"two"}).user_signatures.back(), both.user_signatures.back());
}

TEST(GptKind, CountsNonsenseAsFailure) {
  testing::EditedTask folder;
  const Task task = task_with(add_user(folder, "imitator", kOneStage), kUntaught, {"imitator"});
  EXPECT_EQ(play(cpu_backend(), task, 4, 0).score.failures[index_of(Ending::kUnparsable)], 100);
  // Without acts any words will do, and the history soon outgrows the positions.
  add_user(folder, "imitator", std::string("acts = false\nform = \"paper\"\n") + kOneStage);
  EXPECT_EQ(play(cpu_backend(), task_with(folder, kUntaught, {"imitator"}), 2, 0).score.strict_success, 0);
}

TEST(GptKind, StartsAddedTokensFromTheWordsInTheirNames) {
  const testing::TempFolder base;
  const Words texts(2, " goodbye zebra");
  const LanguageModel start = LanguageModel::from_scratch(
      {.vocabulary = 300, .positions = 256, .width = 8, .layers = 1, .heads = 1, .inner = 8}, texts, {}, 0);
  start.save(base.path());
  const auto row = [](const LanguageModel& model, const std::string& token) {
    const auto rows = model.weights.file.floats("transformer.wte.weight", {model.tokenizer.size(), 8});
    return std::vector(rows.begin() + 8L * model.tokenizer.id(token),
                       rows.begin() + 8L * (model.tokenizer.id(token) + 1));
  };
  for (const bool compact : {false, true}) {
    LanguageModel model = start;
    model.adapt(added_tokens(sample_task().schema), compact, Words{" goodbye"});
    EXPECT_EQ(row(model, " [goodbye]"), row(start, " goodbye"));
    EXPECT_NE(row(model, " [eos_goal]"), row(model, " [eos_utt]"));
    EXPECT_EQ(model.tokenizer.encode(" zebra").size() > 1, compact);
  }
  testing::EditedTask folder;
  const std::string models = fmt::format(R"([gpt]
    from = "{}"
    tune_on_cpu = true
    training = {{ tokens = 1, batch_tokens = 128 }}
    corpora = {{ simulated = 12, system_dialogues = 1 }})",
                                         base.path().string());
  const Task task = task_with(add_user(folder, "imitator", kOneStage), models.c_str(), {"imitator"});
  EXPECT_THAT(task.user_descriptions.back(),
              ::testing::HasSubstr(base.path().string() + " with a compact vocabulary"));
}

TEST(GptKind, RefusesBadSettings) {
  testing::EditedTask folder;
  const auto add = [&](const std::string& keys, const char* models) {
    return task_with(add_user(folder, "imitator", keys), models, {"imitator"});
  };
  EXPECT_FAILS_WITH(add(kOneStage, ""), "core-hours");
  EXPECT_FAILS_WITH(add(kOneStage, "gpt.width = 64"), "width");
  EXPECT_FAILS_WITH(add(kOneStage, "gpt = { from = \"scratch\", positions = 100 }"), "at least 256");
  EXPECT_FAILS_WITH(add("", kUntaught), "at least one stage");
  EXPECT_FAILS_WITH(add("[[stages]]\n", kUntaught), "must name a user");
  EXPECT_FAILS_WITH(add(std::string(kOneStage) + "smaple = 3", kUntaught), "smaple");
  EXPECT_FAILS_WITH(add("[[stages]]\nsimulated = \"nobody\"", kUntaught), "no user named \"nobody\"");
  EXPECT_FAILS_WITH(add("[[stages]]\nsimulated = \"imitator\"", kUntaught), "follows no agenda");
}

/// Learns the paper's form of one dialogue, and validates on another.
TrainedStage learn_by_heart(Backend& backend, const CorpusDialogue& held_out, Training training) {
  const BpeTokenizer tokenizer = byte_tokenizer();
  WordEncoder encoder(tokenizer);
  const auto examples = [&](const CorpusDialogue& dialogue) {
    return std::vector{
        Example(scripts_of(sample_task().schema, {.whole_history = true}, dialogue)[0], encoder, 256)};
  };
  Gpt2Config config{
      .vocabulary = tokenizer.size(), .positions = 256, .width = 64, .layers = 1, .heads = 1, .inner = 64};
  config.end_token = -1;
  training.tokens = 1000000;
  training.learning_rate = 0.01;
  return train_stage(backend, Gpt2Weights::random(config, 0),
                     {examples(refused_dialogue()), examples(held_out)}, training, RandomKey::from_seed(0),
                     "a test");
}

TEST(GptTraining, StopsEarlyAndKeepsTheBestWeights) {
  const CorpusDialogue other = {{}, {{"hi", {}, {}, "zzz qqq xxx jjj zzz qqq xxx jjj", ""}}};
  EXPECT_EQ(learn_by_heart(cpu_backend(), refused_dialogue(), {.epochs = 6}).epochs, 6);
  const TrainedStage stopped = learn_by_heart(cpu_backend(), other, {.epochs = 12});
  EXPECT_LT(stopped.epochs, 12);
  // Training on past the stop finds nothing better.
  const TrainedStage longer = learn_by_heart(cpu_backend(), other, {.epochs = 12, .least_gain = -100});
  EXPECT_EQ(longer.epochs, 12);
  EXPECT_EQ(longer.validation_loss, stopped.validation_loss);
  EXPECT_EQ(longer.weights.file.at("transformer.wte.weight").bytes,
            stopped.weights.file.at("transformer.wte.weight").bytes);
}

TEST(GptTrainingCuda, FollowsTheCpuInBf16) {
  SKIP_WITHOUT_CUDA();
  const auto loss = [](Backend& backend) {
    return learn_by_heart(backend, refused_dialogue(), {.epochs = 3}).validation_loss;
  };
  // The loss falls by about 1, and bf16 keeps two or three digits.
  EXPECT_NEAR(loss(*testing::cuda_backend()), loss(cpu_backend()), 0.03);
}

TEST(GptUserCuda, SaysWhatItSaysOnTheCpu) {
  SKIP_WITHOUT_CUDA();
  testing::EditedTask folder;
  const Task task = task_with(add_user(folder, "imitator", kOneStage), kSmall, {"imitator"});
  EXPECT_EQ(play(*testing::cuda_backend(), task, 2, 0).transcripts,
            play(cpu_backend(), task, 2, 0).transcripts);
}

}  // namespace
}  // namespace throng::gpt
