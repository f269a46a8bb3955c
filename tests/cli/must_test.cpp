// `throng run` and `throng eval`, as users call them.
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "support/command.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using ::testing::HasSubstr;

/// Small, but with replay, resets, a bandit, a change of stage and two waves.
constexpr const char* kRun =
    "throng run configs/quickstart.toml --device cpu seeds=2 dialogues=3600 "
    "'strategies=[\"adaptive\",\"sequential\"]' "
    "test.every=100 test.dialogues=20 test.final_dialogues=50 learner.algorithm=authors learner.batch=32 "
    "bandit.reset_every=400 "
    "bandit.patience=1 engine.runs_at_once=3 engine.save_seconds=0 --out ";

Json run_json(const TempFolder& folder, const std::string& command) {
  const Finished finished = shell(folder, command + " --json");
  require(finished.status == 0, "`{}` failed: {}", command, finished.errors);
  return parse_json(finished.out, command);
}

void expect_same_run(const Path& found, const Path& expected) {
  Json results = read_json(found / "results.json");
  results["timing"] = read_json(expected / "results.json")["timing"];
  EXPECT_EQ(results, read_json(expected / "results.json"));
  for (const char* file : {"metrics.jsonl", "checkpoints/adaptive/seed-1/best.safetensors",
                           "checkpoints/sequential/seed-1/last.safetensors"}) {
    EXPECT_EQ(sha256(read_bytes(found / file)), sha256(read_bytes(expected / file))) << file;
  }
}

TEST(MustCommand, TheQuickStartLearnsAndItsCheckpointsEvaluateAsReported) {
  const TempFolder folder;
  const Json results = run_json(folder, "throng run configs/quickstart.toml --device cpu --out $T/run");
  const auto casual = [&](const char* strategy) {
    return results["strategies"][strategy]["best"]["success"]["casual"];
  };
  EXPECT_GT(casual("adaptive")["low"], 95);
  EXPECT_LT(casual("single:formal")["mean"], casual("adaptive")["low"]);
  EXPECT_THAT(read_text(folder / "run/report.html"), HasSubstr("Users drawn by adaptive"));
  EXPECT_THAT(read_text(folder / "run/report.html"), HasSubstr(": success; strict failure"));

  const Json evaluated = run_json(
      folder,
      "throng eval --device cpu --task sample --users formal,casual,quoting --seed 1 --transcripts $T/text "
      "--policy $T/run/checkpoints/single-formal/seed-1/best.safetensors");
  EXPECT_EQ(evaluated["success"], results["runs"][1]["best"]["success"]);
  EXPECT_EQ(evaluated["strict_success"], results["runs"][1]["best"]["strict_success"]);
  EXPECT_NEAR(std::stod(shell(folder, "grep -c '^# casual, .*: success' $T/text").out) / 20,
              evaluated["success"]["casual"].get<double>(), 1e-9);
  EXPECT_THAT(read_text(folder / "text"), HasSubstr("user    i would like to find a studio"));
}

TEST(MustCommand, ResumingAfterCtrlCAKillOrAFullDiskChangesNothing) {
  const TempFolder folder;
  run_json(folder, fmt::format("OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive {}$T/whole", kRun));
  const auto stop_with = [&](const char* signal, int lines) {
    return shell(folder, fmt::format("{}$T/broken --resume & until [ $(cat $T/broken/metrics.jsonl | wc -l) "
                                     "-ge {} ] || ! kill -0 $!; do :; done\n"
                                     "kill -{} $!; wait $!",
                                     kRun, lines, signal));
  };
  const Finished interrupted = stop_with("INT", 6);
  EXPECT_EQ(interrupted.status, 130);
  EXPECT_THAT(interrupted.errors, HasSubstr("add --resume"));
  EXPECT_EQ(stop_with("KILL", 18).status, 137);
  // SIGXFSZ kills it in the middle of a save, which leaves a partial file to clear away.
  EXPECT_THAT(
      shell(folder, fmt::format("(ulimit -c 0 -f 100; {}$T/broken --resume); ls $T/broken/checkpoints", kRun))
          .out,
      HasSubstr(".partial"));
  const Finished full = shell(folder, fmt::format("trap '' XFSZ; ulimit -f 100; {}$T/broken --resume", kRun));
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.errors, HasSubstr("cannot write"));
  run_json(folder, fmt::format("{}$T/broken --resume", kRun));
  expect_same_run(folder / "broken", folder / "whole");
  EXPECT_EQ(shell(folder, "find $T -name '*.partial' -o -name 'state.*'").out, "");
}

TEST(MustCommand, BadInputIsNamedAndLosesNothing) {
  const TempFolder folder;
  const auto error_of = [&](const std::string& command) {
    const Finished finished = shell(folder, command);
    EXPECT_NE(finished.status, 0) << command;
    return finished.errors;
  };
  const std::string run =
      "throng run configs/quickstart.toml --device cpu seeds=1 dialogues=500 --out $T/run ";
  EXPECT_THAT(error_of(run + "learner.bach=3"), HasSubstr("learner.bach is not a known key"));
  EXPECT_THAT(error_of(run + "learner.epsilon=0.1"), HasSubstr("learner.epsilon is not a known key"));
  EXPECT_THAT(error_of(run + "learner.learning_rate=nan"), HasSubstr("must be a number from"));
  EXPECT_THAT(error_of(run + "users=nobody strategies=uniform"), HasSubstr("no user named \"nobody\""));
  EXPECT_THAT(
      error_of(run + "seeds=30000 engine.runs_at_once=90000 learner.algorithm=authors dialogues=2000000000"),
      HasSubstr("too big for memory"));
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));

  const Json results = run_json(folder, run);
  EXPECT_THAT(error_of(run), HasSubstr("is not empty"));
  EXPECT_THAT(error_of(run + "--resume seeds=2"),
              HasSubstr("`seeds = 1` where this command has `seeds = 2`"));
  EXPECT_EQ(run_json(folder, run + "--resume"), results);

  const std::string eval = "throng eval --device cpu --task sample --policy ";
  EXPECT_THAT(error_of(eval + "$T/absent"), HasSubstr("cannot read"));
  EXPECT_THAT(
      error_of("head -c 9000 $T/run/checkpoints/uniform/seed-0/best.safetensors >$T/cut; " + eval + "$T/cut"),
      HasSubstr("cut short"));
  EXPECT_THAT(error_of(eval + "$T/run/checkpoints/classifier.safetensors"),
              HasSubstr("\"policy\" is needed"));
  EXPECT_THAT(error_of(eval + "rule --transcripts $T/cut"), HasSubstr("exists"));
}

TEST(MustCommand, CudaRunsTheWholeExperimentAndResumes) {
  SKIP_WITHOUT_CUDA();
  ASSERT_FALSE(sample_classifier().tensors.empty());
  const TempFolder folder;
  const std::string run =
      "throng run configs/quickstart.toml --device cuda seeds=2 dialogues=256 "
      "'strategies=[\"adaptive\",\"sequential\"]' "
      "learner.batch=32 test.every=64 test.dialogues=10 test.final_dialogues=32 engine.save_seconds=0 --out ";
  EXPECT_GT(run_json(folder, run + "$T/whole")["strategies"]["adaptive"]["best"]["success"]["formal"]["mean"],
            30);
  EXPECT_EQ(shell(folder, run + "$T/broken & until [ -s $T/broken/metrics.jsonl ] || ! kill -0 $!; do sleep "
                                "0.001; done; kill $!; wait $!")
                .status,
            130);
  run_json(folder, run + "$T/broken --resume");
  expect_same_run(folder / "broken", folder / "whole");
}

// One test, so that the classifier is trained once.
TEST(MustCommand, TheRestaurantTaskReproducesThePublishedFigures) {
  SKIP_WITHOUT_RESTAURANT();
  const TempFolder folder;
  // The published figures come from 2,000 dialogues. A match is within their sampling error plus 3 points.
  const auto expect_near = [&](const std::string& policy, const char* user, double published) {
    const Json scores =
        run_json(folder, fmt::format("throng eval --dialogues 20000 --users {} --policy '{}'", user, policy));
    EXPECT_NEAR(scores["success"][user].get<double>(), published,
                3 + 1.96 * std::sqrt(published * (100 - published) / 2000))
        << policy;
    EXPECT_GE(scores["classifier"]["accuracy"]["test"], 92);
  };
  expect_near("rule", "agen_t", 98.8);
  expect_near("rule", "agen_r", 91.6);
  expect_near("random", "agen_t", 10.1);
  expect_near("random", "agen_r", 9.1);

  const auto train = [&](const char* config, const char* strategy, const char* more) {
    return run_json(folder, fmt::format("throng run configs/must/{0}.toml strategies={1} {2} --out $T/{0}",
                                        config, strategy, more))["strategies"][strategy]["best"]["success"];
  };
  const Json must = train("agenda", "adaptive", "");
  EXPECT_GE(must["agen_t"]["mean"], 97);
  EXPECT_GE(must["agen_r"]["mean"], 95);
  const Json shaped = train("shaped", "single:agen_t", "");
  EXPECT_NEAR(shaped["agen_t"]["mean"].get<double>(), 96, 3);
  EXPECT_LT(shaped["agen_r"]["mean"], 70);
  EXPECT_GT(train("variants", "variant_3", "seeds=2")["agen_r"]["mean"], 94);
  // The authors' learner does badly with the plain reward, but well above the random policy.
  EXPECT_GT(train("released", "adaptive", "seeds=2")["agen_t"]["mean"], 25);
  EXPECT_GT(train("algorithm1", "adaptive", "seeds=1 dialogues=10000")["agen_t"]["mean"], 15);

  SKIP_WITHOUT_DATA("restaurant/policies");
  expect_near(data_path("restaurant/policies/sys_agen_t.safetensors"), "agen_r", 56.7);
  expect_near(data_path("restaurant/policies/sys_agen_r.safetensors"), "agen_r", 93.4);
}

}  // namespace
}  // namespace throng::testing
