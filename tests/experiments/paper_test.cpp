// The whole-paper experiment, with the sample task's users in the paper's roles.
#include <nlohmann/json.hpp>
#include <numeric>

#include "experiments/paper/results.hpp"
#include "support/command.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Commands that share a cache folder which starts empty.
class PaperCommand : public ::testing::Test {
 protected:
  [[nodiscard]] std::string command(const std::string& arguments) const {
    return fmt::format("THRONG_CACHE=$T/cache throng run configs/must/{} --device {} {}", config, backend,
                       arguments);
  }

  paper::Results run(const std::string& arguments) {
    const Finished finished =
        shell(folder, command(fmt::format("--json --out $T/{} {}", commands++, arguments)));
    require(finished.status == 0, "`{}` failed: {}", arguments, finished.errors);
    return paper::parse_results(parse_json(finished.out, arguments), arguments);
  }

  TempFolder folder;
  std::string config = "paper-tiny.toml";
  std::string backend = "cpu";
  int commands = 0;
};

int stages_run(const paper::Results& results) {
  int stages = 0;
  for (const paper::PhaseTime& phase : results.timing.phases) stages += phase.stages - phase.cached_stages;
  return stages;
}

Json untimed(paper::Results results) {
  results.timing = {};
  return paper::results_json(results);
}

int sum(const std::vector<int>& values) { return std::accumulate(values.begin(), values.end(), 0); }

/// The runs of a system, with their final tests cut down to `role`.
Json runs_with(const paper::Results& results, const char* learner, const char* name, const char* role) {
  paper::System system = *results.find(learner, name);
  for (paper::Run& run : system.runs) run.final = {run.final.at(results.user_index(role))};
  return Json(system).at("runs");
}

void expect_sound_counts(const paper::Results& results) {
  for (const paper::System& system : results.systems) {
    for (const paper::Run& run : system.runs) {
      for (size_t user = 0; user < results.users.size(); ++user) {
        const paper::Counts& counts = run.final[user];
        EXPECT_EQ(counts.dialogues, results.users[user].role == "gpt_paper" ? 20 : 50);
        EXPECT_EQ(counts.successes + sum(counts.failures), counts.dialogues);
      }
      int trained = 0;
      for (const std::vector<int>& counts : run.trained) trained += sum(counts);
      EXPECT_EQ(trained, system.tests_at.empty() ? 0 : system.tests_at.back()) << system.name;
    }
  }
}

TEST_F(PaperCommand, TheTinySettingRunsEveryStage) {
  const paper::Results results = run("");
  ASSERT_EQ(results.users.size(), paper::kRoles.size());
  // For each learner: 9 single users, 12 mixtures, 8 stages of CRL and 8 short warm-ups.
  ASSERT_EQ(results.systems.size(), 2U + 3 * (9 + 12 + 8 + 8));
  expect_sound_counts(results);
  const auto successes = [&](const char* learner, const char* name) {
    return results.find(learner, name)->runs[0].final[results.user_index("gpt")].successes;
  };
  EXPECT_GT(successes("default", "adaptive_4"), 40);
  EXPECT_LT(successes("default", "random"), 20);
  EXPECT_NE(runs_with(results, "authors_plain", "agen_t", "gpt"),
            runs_with(results, "authors_shaped", "agen_t", "gpt"));

  const paper::System& crl = *results.find("default", "crl_2_4");
  EXPECT_THAT(results.find("default", "crl_2_2")->users, ElementsAre("agen_r", "gpt"));
  for (int stage = 0; stage < 4; ++stage) {
    EXPECT_THAT(std::span(crl.runs[0].trained[stage]).subspan(5L * stage, 5), Each(100));
    const int best_at = results.find("default", fmt::format("crl_2_{}", stage + 1))->runs[1].best_at;
    EXPECT_EQ((best_at - 1) / 500, stage);
  }

  // A bandit is uniform sampling until its warm-up ends.
  const paper::System& uniform = *results.find("default", "uniform_4");
  const paper::System& early = *results.find("default", "adaptive_4_short");
  EXPECT_EQ(early.warm_up, paper::short_warm_up(uniform));
  for (const paper::System* bandit : {&early, results.find("default", "adaptive_4")}) {
    const std::vector<int>& drawn = bandit->runs[0].trained[0];
    const auto parting = std::ranges::mismatch(drawn, uniform.runs[0].trained[0]).in1 - drawn.begin();
    EXPECT_GE(parting, bandit->warm_up / 100);
    EXPECT_LE(parting, bandit->warm_up / 100 + 3);
  }

  const paper::User& user = results.users[0];
  EXPECT_EQ(sum(user.acts), user.language.at(0).utterances + user.language.at(1).utterances);
  const std::vector<SampleDialogue>& samples = results.find("authors_plain", "adaptive_4")->samples;
  const auto failed = std::ranges::find_if(samples, [](const auto& sample) { return !sample.cause.empty(); });
  ASSERT_NE(failed, samples.end());
  EXPECT_FALSE(failed->turns.at(failed->failed_turn).user.empty());

  const Finished evaluated =
      shell(folder,
            "throng eval --device cpu --task sample --users casual --dialogues 50 --json "
            "--policy $T/0/checkpoints/default-crl_1_1/seed-0/best.safetensors");
  EXPECT_EQ(parse_json(evaluated.out, "eval")["success"]["casual"], 2 * successes("default", "crl_1_1"));
}

TEST_F(PaperCommand, ARunDoesNotDependOnTheCastOrOnItsCompanions) {
  const paper::Results crowded =
      run("'items=[\"table_2\",\"table_7\",\"table_8\"]' engine.runs_at_once=1000");
  const paper::Results apart =
      run("'items=[\"table_7\",\"figure_3\"]' short_warm_up=[] engine.runs_at_once=1");
  const paper::Results late = run("items=figure_1 learners=authors_shaped first_seed=1 seeds=1");
  EXPECT_EQ(stages_run(apart), 1 + 3 * 4);
  for (const char* learner : paper::kLearners) {
    for (const char* name : {"adaptive_4", "crl_2_3", "crl_2_4", "rule"})
      EXPECT_EQ(runs_with(apart, learner, name, "gpt"), runs_with(crowded, learner, name, "gpt")) << name;
  }
  EXPECT_EQ(runs_with(late, "authors_shaped", "rnn_r", "rnn")[0],
            runs_with(crowded, "authors_shaped", "rnn_r", "rnn")[1]);
}

TEST_F(PaperCommand, TheSmallSettingShrunkTrainsEveryNetworkFromTheRawData) {
  SKIP_WITHOUT_RESTAURANT();
  const char* shrink_task = R"(cp -r tasks/restaurant $T/task && cd $T/task &&
      sed -i 's/^\[classifier\]/&\nhidden = 8/' task.toml &&
      sed -i 's/^hidden = .*/hidden = 8/; s/^epochs = .*/epochs = 1/' users/agen_g.toml)";
  ASSERT_EQ(shell(folder, shrink_task).status, 0);
  config =
      "paper-small.toml task=$T/task seeds=1 policies=0 final.dialogues=4 final.gpt_paper=2 "
      "language.dialogues=4 "
      "default.dialogues=50 default.learner.batch=10 'default.test={every=10,dialogues=2}' "
      "default.bandit.warm_up=20 "
      "authors.dialogues=50 authors.learner.batch=4 'authors.test={every=10,dialogues=2}' "
      "'authors.bandit={warm_up=20,reset_every=20}' classifier.epochs=1 "
      "'models.sequicity={dialogues=110,epochs=3,hidden=16,embedding=16,words=200}' "
      "'models.gpt={from=\"scratch\",width=16,layers=1,heads=1,vocabulary=400}' "
      "'models.gpt.training={tokens=12000,batch_tokens=512,warmup_steps=2,learning_rate=0.02}' "
      "'models.gpt.corpora={labelled=40,simulated=40,system_dialogues=250,classifier_epochs=1}'";
  const paper::Results all = run("");
  ASSERT_EQ(all.users.size(), paper::kRoles.size());
  for (const paper::User& user : all.users)
    EXPECT_EQ(user.description.empty(), user.role == "agen_t" || user.role == "agen_r") << user.role;
  EXPECT_THAT(read_text(folder / "0/report.html"),
              HasSubstr("A small transformer trained from scratch stands for"));
  EXPECT_EQ(runs_with(all, "authors_shaped", "rnn_t", "gpt"),
            runs_with(all, "authors_plain", "rnn_t", "gpt"));

  // Other networks, other companions and colder caches change nothing.
  const paper::Results few = run("items=figure_2 short_warm_up=[]");
  EXPECT_EQ(stages_run(few), 7);
  for (const char* learner : paper::kLearners) {
    for (const char* role : {"rnn_t", "gpt"})
      EXPECT_EQ(runs_with(few, learner, "adaptive_4", role), runs_with(all, learner, "adaptive_4", role));
  }
}

TEST_F(PaperCommand, AStageRunsAgainOnlyIfItsInputsChange) {
  const std::string base = "items=figure_2 short_warm_up=[] seeds=1 ";
  const paper::Results first = run(base);
  EXPECT_EQ(stages_run(first), 7);
  const paper::Results second = run(base);
  EXPECT_EQ(stages_run(second), 0);
  EXPECT_EQ(untimed(second), untimed(first));
  const char* policy = "checkpoints/default-adaptive_4/seed-0/best.safetensors";
  EXPECT_EQ(sha256(read_bytes(folder / "1" / policy)), sha256(read_bytes(folder / "0" / policy)));
  EXPECT_EQ(stages_run(run(base + "learners=authors_shaped policies=0 roles.rnn=formal")), 0);
  EXPECT_EQ(stages_run(run(base + "authors.bandit.tau=0.5")), 2);
  EXPECT_EQ(stages_run(run(base + "default.learner.entropy=0.3")), 2);
  for (const char* change : {"roles.gpt=formal", "final.gpt=10", "first_seed=5"})
    EXPECT_EQ(stages_run(run(base + "learners=default " + change)), 3) << change;
  EditedTask reworded;
  EXPECT_EQ(stages_run(run(base + "task=" + reworded.path().string())), 0);
  reworded.replace("task.toml", "goodbye = \"", "goodbye = \"Well. ");
  EXPECT_EQ(stages_run(run(base + "task=" + reworded.path().string())), 7);
  shell(folder, "truncate -s -1 $T/cache/derived/stages/*");
  EXPECT_EQ(untimed(run(base)), untimed(first));
}

TEST_F(PaperCommand, ResumingAfterCtrlCKeepsFinishedStagesAndChangesNothing) {
  const std::string settings = "'items=[\"table_9\",\"figure_2\"]' engine.runs_at_once=1 ";
  const Finished interrupted = shell(
      folder, command(settings + "--out $T/0 &\n"
                                 "until [ $(ls $T/cache/derived/stages | grep -c 'safetensors$') -ge 2 ] || "
                                 "! kill -0 $!; do :; done; kill -INT $!; wait $!"));
  EXPECT_EQ(interrupted.status, 130);
  EXPECT_THAT(interrupted.errors, HasSubstr("add --resume"));
  const paper::Results resumed = run(settings + "--resume");
  shell(folder, "rm -r $T/cache/derived/stages");
  const paper::Results whole = run(settings);
  EXPECT_LE(stages_run(resumed), stages_run(whole) - 2);
  EXPECT_EQ(untimed(resumed), untimed(whole));
}

TEST_F(PaperCommand, CudaCountsAsTheCpuDoesAndKeepsItsOwnStages) {
  SKIP_WITHOUT_CUDA();
  // Weights that stay as they are make the two backends play the same dialogues.
  const std::string settings =
      "items=table_7 learners=authors_plain seeds=1 final.dialogues=8 authors.dialogues=40 "
      "authors.learner.batch=8 "
      "authors.learner.learning_rate=0 'authors.test={every=8,dialogues=4}' 'authors.bandit={warm_up=8}'";
  const paper::Results host = run(settings);
  backend = "cuda";
  const paper::Results device = run(settings);
  EXPECT_EQ(stages_run(device), 3);
  EXPECT_EQ(untimed(device), untimed(host));
}

TEST_F(PaperCommand, BadInputIsNamedAndLeavesNothing) {
  const auto error_of = [&](const char* arguments) {
    return shell(folder, command(std::string("--out $T/run ") + arguments)).errors;
  };
  EXPECT_THAT(error_of("items=table_3"), HasSubstr("\"table_3\", which is not one of table_2, table_7"));
  EXPECT_THAT(error_of("learners=[]"), HasSubstr("learners must not be empty"));
  EXPECT_THAT(error_of("roles.gtp=casual"), HasSubstr("roles.gtp is not a known key"));
  EXPECT_THAT(error_of("roles.gpt=nobody"), HasSubstr("no user named \"nobody\""));
  EXPECT_THAT(error_of("authors.learner.reward=shaped"), HasSubstr("comes with the learner authors_shaped"));
  EXPECT_THAT(error_of("default.bandit.patience=2"), HasSubstr("patience is not a known key"));
  EXPECT_THAT(error_of("default.dialogues=400"), HasSubstr("at least 5 times test.every"));
  EXPECT_THAT(error_of("authors.dialogues=2000000000 seeds=1000"), HasSubstr("too big for memory"));
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

TEST(PaperResults, ConvergenceNeedsFiveTestsWithinAPointOfTheEnd) {
  const std::vector<int> at = {10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120};
  EXPECT_EQ(paper::time_to_converge(at, {50, 90, 90, 90, 90, 88.5, 89, 90, 91, 89, 90, 90}), 70);
  EXPECT_EQ(paper::time_to_converge(at, {50, 90, 90, 90, 90, 89, 80, 90, 91, 89, 90, 90}), 20);
  EXPECT_EQ(paper::time_to_converge(at, {10, 20, 30, 40, 50, 60, 70, 72, 74, 76, 78, 80}), 0);

  paper::System uniform;
  uniform.users = {"a"};
  uniform.test_dialogues = 100;
  uniform.tests_at = at;
  uniform.runs.resize(2);
  uniform.runs[0].successes = {{0, 0, 0, 0, 0, 0, 80, 99, 80, 99, 80, 99}};
  uniform.runs[1].successes = {{0, 0, 0, 0, 0, 0, 99, 80, 99, 80, 99, 80}};
  EXPECT_EQ(paper::short_warm_up(uniform), 30);
  uniform.runs[1].successes = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 50, 99}};
  EXPECT_EQ(paper::short_warm_up(uniform), 50);
}

}  // namespace
}  // namespace throng::testing
