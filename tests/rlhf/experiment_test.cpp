#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "data/lines.hpp"
#include "rlhf/preferences.hpp"
#include "support/command.hpp"

namespace throng::rlhf {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using testing::Finished;
using ::testing::HasSubstr;
using testing::TempFolder;
using ::testing::UnorderedElementsAre;

class RlhfPaper : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* data : {"multiwoz21", "multiwoz-eval", "convlab2"}) SKIP_WITHOUT_DATA(data);
  }

  /// `tiny CACHE OUT SETTING...` runs the tiny paper, with its stages in a cache of that name.
  [[nodiscard]] Finished script(const std::string& text) const {
    return testing::shell(folder, R"(tiny() {
      $EXEC throng run configs/rlhf/paper-tiny.toml "${@:3}" "engine.stages=$T/$1" --out "$T/$2" --device "${DEVICE:-cpu}"
    }
    )" + text);
  }
  [[nodiscard]] Json results(const std::string& run) const {
    return read_json(folder / run / "results.json");
  }
  [[nodiscard]] Path stage(const std::string& run, const std::string& name) const {
    return folder / run / "stages/seed-0" / name;
  }
  [[nodiscard]] std::vector<std::string> trained_in(const std::string& run) const {
    std::vector<std::string> names;
    const Json all = results(run);
    for (const Json& one : all.at("stages")) {
      if (one.at("reused") == false) names.push_back(one.at("name"));
    }
    return names;
  }

  TempFolder folder;
};

TEST_F(RlhfPaper, RunsEveryStageOnceAndThenOnlyWhatChanges) {
  const Finished run = script(R"(set -e
    tiny cache first
    tiny cache same engine.save_seconds=1
    tiny cache changed noise.gaussian_deviation=0.5
    rm -r "$T/cache"
    throng eval --task multiwoz --policy "$T/first/stages/seed-0/ppo_human/checkpoints/last" --dialogues 1 --device cpu
    throng score "$T/first/stages/seed-0/m0.end_to_end/predictions.json")");
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(results("first").at("systems").size(), 17);
  EXPECT_THAT(read_bytes(folder / "first/report.html"), HasSubstr("small transformer"));
  EXPECT_THAT(trained_in("same"), ElementsAre());
  EXPECT_EQ(results("same").at("tests"), results("first").at("tests"));
  EXPECT_THAT(trained_in("changed"), UnorderedElementsAre("reward_dist_noise", "ppo_dist_noise",
                                                          "reward_human_noise", "ppo_human_noise"));

  const Json tuned = read_json(stage("first", "m_full") / "results.json");
  EXPECT_LT(tuned["last"]["validation_loss"], tuned["first"]["validation_loss"].get<double>() - 0.5);
  const Json counts = read_json(stage("first", "preferences_dist") / "results.json");
  EXPECT_EQ(counts["pairs"].get<int>() + counts["equal"].get<int>(),
            read_json(stage("first", "replies_m0") / "results.json")["turns"]);
  // Both kinds of pair follow the corpus's history, whose replies are the chosen ones of the first kind.
  const auto human = read_preferences(stage("first", "preferences_human") / "preferences.jsonl");
  std::vector<std::string> prompts;
  for (const Preference& pair : human) prompts.push_back(pair.prompt + pair.rejected);
  EXPECT_THAT(human.at(1).prompt, ::testing::StartsWith(human[0].prompt + " " + human[0].chosen));
  for (const Preference& pair : read_preferences(stage("first", "preferences_dist") / "preferences.jsonl"))
    EXPECT_THAT(prompts, Contains(pair.prompt + pair.rejected));
}

TEST_F(RlhfPaper, AStageRunsAloneAndResumesExactly) {
  const Finished run = script(R"(
    settings=(only=crowd_adaptive crowd.rounds=4 ppo.epochs=20 engine.save_seconds=0)
    tiny one whole "${settings[@]}" || exit
    for signal in KILL TERM; do
      lines=$(cat "$T"/two/crowd_adaptive-*/metrics.jsonl 2>/dev/null | wc -l)
      EXEC=exec tiny two broken "${settings[@]}" --resume &
      until (( $(cat "$T"/two/crowd_adaptive-*/metrics.jsonl 2>/dev/null | wc -l) > lines + 12 )); do
        kill -0 $! || exit
        sleep 0.01
      done
      kill -$signal $!
      wait $! && exit 9
    done
    tiny two broken "${settings[@]}" --resume)");
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_THAT(trained_in("whole"),
              UnorderedElementsAre("m0", "dialogues_m0", "replies_m0", "preferences_human", "reward_human",
                                   "crowd_adaptive"));
  EXPECT_THAT(run.errors, HasSubstr("add --resume"));
  for (const char* file : {"metrics.jsonl", "checkpoints/last/model.safetensors"}) {
    EXPECT_TRUE(read_bytes(stage("whole", "crowd_adaptive") / file) ==
                read_bytes(stage("broken", "crowd_adaptive") / file))
        << file;
  }
  EXPECT_THAT(read_bytes(stage("whole", "crowd_adaptive") / "metrics.jsonl"), HasSubstr("\"success\""));
}

TEST_F(RlhfPaper, LearnsFromAUsersOwnPreferences) {
  std::vector<Preference> pairs;
  for (const std::string place : {"hotel", "train", "taxi", "museum"}) {
    pairs.push_back(
        {"<sos_u> i need a " + place + " . <eos_u> <sos_b> <eos_b> <sos_db> [db_nores] <eos_db> <sos_a>",
         "[general] [reqmore] <eos_a> <sos_r> gladly . <eos_r>", "<eos_a> <sos_r> no . <eos_r>"});
  }
  pairs.back().rejected = pairs.back().chosen;
  write_preferences(folder / "own.jsonl", pairs);
  const Finished run = script(R"(tiny cache own "preferences.file=$T/own.jsonl")");
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(results("own").at("systems"), Json({"m0", "ppo_file", "ppo_file_noise", "dpo_file", "ipo_file"}));
  const Json counts = read_json(stage("own", "preferences_file") / "results.json");
  EXPECT_EQ(counts.at("pairs"), 3);
  EXPECT_EQ(counts.at("equal"), 1);

  pairs[1].prompt = "i need a train";
  write_preferences(folder / "own.jsonl", pairs);
  EXPECT_THAT(script(R"(tiny cache bad "preferences.file=$T/own.jsonl")").errors,
              HasSubstr("own.jsonl, line 2"));
  EXPECT_FALSE(exists(folder / "bad"));
}

TEST_F(RlhfPaper, BadSettingsAreNamedAndLeaveNothing) {
  for (const auto& [setting, message] :
       std::map<std::string, std::string>{{"systems=ppo", "the systems are m_full,"},
                                          {"systems=ppo_file", "needs preferences.file"},
                                          {"preferences.file=x systems=m0", "has none that uses"},
                                          {"only=m9", "the stages are m_full,"},
                                          {"ppo.kl=1", "ppo.kl"},
                                          {"crowd.users=nobody", "nobody"},
                                          {"corpus.train_dialogues=3", "cannot fill 4 folds"}}) {
    EXPECT_THAT(script("tiny cache bad " + setting).errors, HasSubstr(message)) << setting;
    EXPECT_FALSE(exists(folder / "bad"));
  }
}

TEST_F(RlhfPaper, CudaTrainsAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  const Finished run = script(R"(
    settings=(only=ppo_human precision=fp32 corpus.train_dialogues=4 corpus.dev_dialogues=1 tuning.epochs=1
      model.positions=112 online.dialogues=1 "crowd.users=$T/brief.toml" ppo.passes=1)
    echo 'patience = 2' > "$T/brief.toml"
    tiny cache cpu "${settings[@]}" && DEVICE=cuda tiny cache cuda "${settings[@]}")");
  ASSERT_EQ(run.status, 0) << run.errors;
  for (const char* name : {"m0", "reward_human", "ppo_human"}) {
    const auto loss = [&](const char* device) -> double {
      return read_json(stage(device, name) / "results.json")["last"]["validation_loss"];
    };
    EXPECT_NEAR(loss("cuda"), loss("cpu"), 0.01) << name;
  }
}

}  // namespace
}  // namespace throng::rlhf
