// A user whose wording is a trained model, on the sample task with a tiny network.
#include <algorithm>

#include "data/folders.hpp"
#include "rl/transcript.hpp"
#include "support/command.hpp"
#include "support/environment.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// Its name sorts before the other users', and its sentences hold words and a number that theirs do not.
constexpr const char* kUserFile = "users/brief.toml";
constexpr const char* kUser = R"(wording = "generation"
pairs = "pairs.csv"
hidden = 12
max_tokens = 5
[training]
epochs = 100
learning_rate = 0.02
dropout = 0
[missing]
time = "at {value}"
)";
constexpr const char* kPairs = R"(source,target
inform type value_gear,We need value_gear pronto
inform type value_district value_gear,somewhere in value_district
ask info fee website,fee and website ?
make reservation value_day value_time,book 77 rooms for value_day and then value_time
goodbye,cheerio
)";

class GenerationVoice : public ::testing::Test {
 protected:
  GenerationVoice() : cache_before(cache_folder()) {
    edited.write(kUserFile, kUser).write("pairs.csv", kPairs);
    variables.set("THRONG_CACHE", cache.path().string());
  }

  [[nodiscard]] Task trained() const {
    Task task = edited.load();
    task.add_trained_users(cpu_backend(), {"brief"});
    return task;
  }

  [[nodiscard]] std::vector<Path> models() const {
    std::vector<Path> files;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(cache / "models", absent))
      files.push_back(entry.path());
    return files;
  }

  /// Goes back to the cache in which other tests keep the sample's classifier.
  void use_shared_cache() { variables.set("THRONG_CACHE", cache_before.string()); }

  EditedTask edited;
  TempFolder cache;
  Path cache_before;
  ScopedEnvironment variables;
};

TEST_F(GenerationVoice, SaysWhatItLearntCutShortWithMissingValuesAppended) {
  const Task task = trained();
  Words said;
  for (size_t i = sample_task().sentences.size(); i < task.sentences.size(); ++i)
    said.push_back(task.sentences[i].text);
  EXPECT_THAT(said, ::testing::IsSupersetOf({"we need value_gear pronto", "fee and website ?", "cheerio",
                                             "somewhere in value_district value_gear gear",
                                             "book 77 rooms for value_day at value_time"}));
}

TEST_F(GenerationVoice, IsTrainedOnlyWhenAskedForAndOnlyOnce) {
  Task task = edited.load();
  task.add_trained_users(cpu_backend(), {"formal"});
  EXPECT_EQ(task.fingerprint(), sample_task().fingerprint());
  EXPECT_FAILS_WITH(task.user_index("brief"), "needs a model");
  EXPECT_FAILS_WITH(task.add_trained_users(cpu_backend(), {"brief", "breif"}),
                    "casual, formal, quoting, brief");
  ASSERT_THAT(models(), ElementsAre());

  const std::string fingerprint = trained().fingerprint();
  const Path file = models().at(0);
  const auto written = std::filesystem::last_write_time(file);
  EXPECT_EQ(trained().fingerprint(), fingerprint);
  edited.replace(kUserFile, "max_tokens = 5", "max_tokens = 2");
  EXPECT_NE(trained().fingerprint(), fingerprint);
  EXPECT_THAT(models(), ElementsAre(file));
  EXPECT_EQ(std::filesystem::last_write_time(file), written);

  write_atomically(file, "damaged");
  EXPECT_FAILS_WITH(trained(), "delete it to have it trained again");
  edited.replace(kUserFile, "epochs = 100", "epochs = 1");
  EXPECT_EQ(trained().users.back(), "brief");
  edited.replace("pairs.csv", "cheerio", "farewell");
  EXPECT_EQ(trained().users.back(), "brief");
  EXPECT_EQ(models().size(), 3U);
}

TEST_F(GenerationVoice, LeavesTheStateAndTheOtherUsersAsTheyWere) {
  const Task task = trained();
  const Task& plain = sample_task();
  ASSERT_GT(task.tokens.size(), plain.tokens.size());
  ASSERT_GT(task.values.size(), plain.values.size());
  EXPECT_EQ(task.state_words.texts(), plain.state_words.texts());
  EXPECT_EQ(task.classifier_vocabulary.texts(), plain.classifier_vocabulary.texts());
  EXPECT_EQ(task.tables.tokens[task.tokens.find("pronto")].classifier_word, 0);
  EXPECT_EQ(task.tables.row_set_of.size(), task.tables.values.size() * kMaxSearchSlots);

  use_shared_cache();
  const auto dialogues = [&](const Task& played) {
    const TestedPolicy policy{Chooser::kRandom};
    const Trial trial{cast_of(played, plain.users), 100, 0, true};
    Environment environment(cpu_backend(), played, sample_classifier());
    Words texts;
    const Evaluation evaluation = evaluate(environment, policy, trial);
    for (size_t index = 0; index < evaluation.outcomes.size(); ++index)
      texts.push_back(transcribe(environment, evaluation, index).text());
    return texts;
  };
  EXPECT_EQ(dialogues(task), dialogues(plain));
}

TEST_F(GenerationVoice, MistakesAreNamedBeforeAnyTraining) {
  const auto expect_refusal = [&](const char* file, const char* from, const char* to, const char* message) {
    edited.replace(file, from, to);
    EXPECT_FAILS_WITH(trained(), message);
    edited.write(kUserFile, kUser).write("pairs.csv", kPairs);
  };
  expect_refusal(kUserFile, "epochs", "epoch", "training.epoch");
  expect_refusal(kUserFile, "hidden = 12", "hidden = 300", "hidden");
  expect_refusal(kUserFile, "at {value}", "later", "needs {value}");
  expect_refusal(kUserFile, "pairs.csv", "absent.csv", "absent.csv");
  expect_refusal("pairs.csv", "cheerio", " ", "pairs.csv, row 6");
  expect_refusal("pairs.csv", "target", "text", "target");
  EXPECT_THAT(models(), ElementsAre());
}

TEST_F(GenerationVoice, CommandsPlayItWhenTheyNameIt) {
  use_shared_cache();
  const auto output = [&](const std::string& command) {
    const Finished finished = shell(cache, fmt::format("TASK='{}'; {}", edited.path().string(), command));
    EXPECT_EQ(finished.status, 0) << finished.errors;
    return finished.out;
  };
  const std::string eval = "throng eval --device cpu --task $TASK --policy rule --dialogues 50";
  EXPECT_THAT(output(eval), ::testing::AllOf(HasSubstr("casual"), Not(HasSubstr("brief"))));
  EXPECT_THAT(output(eval + " --users brief --transcripts $T/text && cat $T/text"),
              HasSubstr("user    cheerio"));
  EXPECT_THAT(
      output("throng run configs/quickstart.toml --device cpu --out $T/run task=$TASK seeds=1 dialogues=100 "
             "'users=[\"brief\",\"casual\"]' 'strategies=[\"uniform\"]' test.final_dialogues=20"),
      HasSubstr("brief"));
}

}  // namespace
}  // namespace throng::testing
