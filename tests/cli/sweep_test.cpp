// Sweeps and dry runs, as users call them.
#include "data/sweep.hpp"

#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "data/lines.hpp"
#include "nn/gpt2_memory.hpp"
#include "nn/gpt2_trainer.hpp"
#include "support/command.hpp"

namespace throng::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Texts = std::vector<std::string>;

constexpr const char* kRun =
    "throng run configs/quickstart.toml --device cpu seeds=2 dialogues=600 strategies=adaptive "
    "test.every=100 "
    "test.dialogues=20 test.final_dialogues=50 learner.batch=50 ";
constexpr const char* kTune =
    "throng run configs/tune/small.toml --device cpu data.train=$T/texts.jsonl model.vocabulary=300 "
    "model.width=16 "
    "model.layers=1 training.epochs=2 ";

Json run_json(const TempFolder& folder, const std::string& command) {
  const Finished finished = shell(folder, command + " --json");
  require(finished.status == 0, "`{}` failed: {}", command, finished.errors);
  return parse_json(finished.out, command);
}

std::string error_of(const TempFolder& folder, const std::string& command) {
  const Finished finished = shell(folder, command);
  EXPECT_EQ(finished.status, 1) << command;
  return finished.errors;
}

void write_texts(const TempFolder& folder) {
  std::string lines;
  for (int i = 0; i < 40; ++i) lines += fmt::format("{{\"text\": \"a table for {} people, please\"}}\n", i);
  std::ignore = folder.write("texts.jsonl", lines);
}

/// Each point as its assignments.
Texts points_of(const std::string& config, const Texts& overrides = {}) {
  const TempFolder folder;
  const Sweep sweep(folder.write("c.toml", config), overrides);
  Texts points(sweep.size());
  for (int point = 0; point < sweep.size(); ++point) {
    for (const Sweep::Choice& choice : sweep.choices(point))
      points[point] += fmt::format("{}{}={}", points[point].empty() ? "" : " ", choice.key, choice.toml);
  }
  return points;
}

/// Only the timing, and the order of the metrics' lines, may depend on the waves.
void expect_same_run(const Path& found, const Path& expected) {
  Json results = read_json(found / "results.json");
  results["timing"] = read_json(expected / "results.json")["timing"];
  EXPECT_EQ(results, read_json(expected / "results.json")) << found;
  const auto metrics = [](const Path& folder) {
    std::multiset<std::string> lines;
    for (const TextLine& line : read_lines(folder / "metrics.jsonl")) lines.insert(line.text);
    return lines;
  };
  EXPECT_TRUE(metrics(found) == metrics(expected)) << found;
  for (const Path& file : fs::recursive_directory_iterator(expected / "checkpoints")) {
    if (!is_regular_file(file)) continue;
    EXPECT_TRUE(read_bytes(found / relative(file, expected)) == read_bytes(file)) << file;
  }
}

void expect_points_as_alone(const TempFolder& folder, const Json& results, const std::string& device) {
  std::set<std::string> weights;
  for (const Json& point : results.at("points")) {
    const std::string name = point.at("name");
    run_json(folder, fmt::format("throng run $T/sweep/points/{0}/config.toml --device {1} --out $T/{0}", name,
                                 device));
    expect_same_run(folder / "sweep/points" / name, folder / name);
    weights.insert(read_bytes(folder / name / "checkpoints/adaptive/seed-0/last.safetensors"));
  }
  EXPECT_EQ(weights.size(), results.at("points").size());
}

TEST(Sweep, ReadsListsRangesAndSections) {
  EXPECT_THAT(points_of("users = ['a', 'b']"), ElementsAre(""));
  EXPECT_THAT(points_of("users.sweep = [['a'], ['a', 'b']]"),
              ElementsAre(R"(users=["a"])", R"(users=["a", "b"])"));
  EXPECT_THAT(points_of("z.sweep = [1, 2]\n[a]\nb = 3", {"a.b.sweep=single:x, 0.1"}),
              ElementsAre(R"(a.b="single:x" z=1)", R"(a.b="single:x" z=2)", "a.b=0.1 z=1", "a.b=0.1 z=2"));
  EXPECT_THAT(points_of("x.sweep = [1, 2]", {"x=3"}), ElementsAre(""));
  EXPECT_THAT(points_of("x.sweep = 'linear:0.1:0.4:4'"), ElementsAre("x=0.1", "x=0.2", "x=0.3", "x=0.4"));
  EXPECT_THAT(points_of("", {"x.sweep=linear:1:-1:5"}), ElementsAre("x=1", "x=0.5", "x=0", "x=-0.5", "x=-1"));
  EXPECT_THAT(points_of("", {"x.sweep=log:1e-4:1e-3:3"}),
              ElementsAre("x=0.0001", "x=0.000316228", "x=0.001"));
  EXPECT_THAT(points_of("", {"x.sweep=log:262144:2097152:4"}),
              ElementsAre("x=262144", "x=524288", "x=1048576", "x=2097152"));

  const TempFolder folder;
  const Sweep linked(
      folder.write("c.toml", "sweep = [{ n = 1, a.b = 'x' }, { n = 2 }]\n[a]\nb = 'y'\nc = 0.1"), {});
  EXPECT_EQ(linked.settings(0).resolved(), "n = 1\n\n[a]\nb = \"x\"\nc = 0.1\n");
  EXPECT_EQ(linked.settings(1).resolved(), "n = 2\n\n[a]\nb = \"y\"\nc = 0.1\n");
}

TEST(Sweep, RefusesWhatItCannotRead) {
  EXPECT_FAILS_WITH(points_of("\nx.sweep = []"), "line 2: x.sweep has no values");
  EXPECT_FAILS_WITH(points_of("", {"x.sweep=1,,2"}), "x.sweep has an empty value");
  EXPECT_FAILS_WITH(points_of("", {"x.sweep=log:0:1:3"}), "ends above zero");
  EXPECT_FAILS_WITH(points_of("", {"x.sweep=linear:0:1"}), "linear:FROM:TO:POINTS");
  EXPECT_FAILS_WITH(points_of("", {"x.sweep=linear:0:inf:3"}), "linear:FROM:TO:POINTS");
  EXPECT_FAILS_WITH(points_of("", {"x.sweep=linear:0:1:9000000000"}), "2 to 1000 points");
  EXPECT_FAILS_WITH(points_of("[a]\nb = 1", {"a.sweep=1,2"}), "a.sweep must be a list of tables");
  EXPECT_FAILS_WITH(points_of("sweep = [{ a.sweep = [1] }]"), "swept inside another");
  EXPECT_FAILS_WITH(
      points_of("", {"a.sweep=log:1:9:999", "b.sweep=log:1:9:999", "c.sweep=log:1:9:999", "d.sweep=1,2,3"}),
      "2991008997 points, and the limit is 1000");
}

TEST(SweepCommand, EachPointIsWhatItWouldBeAlone) {
  const TempFolder folder;
  // Each of the first points has a setting that the population holds by run. The last has a population to
  // itself.
  const std::string command = fmt::format(
      "{}engine.runs_at_once=5 --out $T/sweep 'sweep=[{{seeds=3}}, {{learner={{learning_rate=0.03, "
      "anneal=false}}}}, "
      "{{learner={{entropy=0.1, discount=0.9, clip=0.05, hidden=20}}}}, {{learner={{penalty=0.01, l2=0.001, "
      "max_gradient_norm=0.01, reward=\"shaped\"}}}}, {{bandit.tau=0, strategies=[\"uniform\", "
      "\"adaptive\"]}}, "
      "{{learner.epochs=1}}]'",
      kRun);
  const Json plan = run_json(folder, command + " --dry-run");
  EXPECT_EQ(plan["stages"][1]["name"], "train 13 runs in 3 waves");
  EXPECT_EQ(plan["stages"][3]["points"], Json::array({5}));
  const Json results = run_json(folder, command);
  expect_points_as_alone(folder, results, "cpu");

  const std::string first = results["points"][0]["name"];
  EXPECT_EQ(first, "0-seeds=3");
  EXPECT_EQ(results["points"][0]["measures"]["adaptive: success with casual"]["mean"],
            read_json(folder / first /
                      "results.json")["strategies"]["adaptive"]["best"]["success"]["casual"]["mean"]);
  const std::string page = read_text(folder / "sweep/report.html");
  EXPECT_THAT(page, HasSubstr("5-epochs=1 less 0-seeds=3"));
  EXPECT_EQ(read_lines(folder / "sweep/tables/points.csv").size(), 7);
  run_json(folder, "throng report $T/sweep");
  EXPECT_EQ(read_text(folder / "sweep/report.html"), page);

  EXPECT_THAT(error_of(folder, command), HasSubstr("is not empty"));
  EXPECT_THAT(error_of(folder, command + " --resume dialogues=700"), HasSubstr("other settings"));
  EXPECT_EQ(run_json(folder, "throng run $T/sweep/config.toml --device cpu --out $T/sweep --resume"),
            results);
  EXPECT_EQ(run_json(folder, command + " --resume --dry-run")["stages"][0]["state"], "finished");
}

TEST(SweepCommand, CudaPointsAreWhatTheyWouldBeAlone) {
  SKIP_WITHOUT_CUDA();
  const TempFolder folder;
  run_json(folder, fmt::format("{}dialogues=100 --out $T/trains_the_classifier", kRun));
  const Json results = run_json(
      folder,
      "throng run configs/quickstart.toml --device cuda users=formal strategies=adaptive seeds=1 dialogues=8 "
      "learner.batch=4 test.every=8 test.dialogues=1 test.final_dialogues=1 --out $T/sweep "
      "'learner.sweep=[{l2=0}, "
      "{learning_rate=0.03, entropy=0.1, discount=0.5, penalty=0.01, l2=0.001}]'");
  expect_points_as_alone(folder, results, "cuda");
}

TEST(SweepCommand, ResumesFromFoldersThatWereSavedAtDifferentSteps) {
  const TempFolder folder;
  const std::string command = fmt::format(
      "{}dialogues=2400 learner.algorithm=authors bandit.reset_every=400 engine.save_seconds=0 "
      "engine.runs_at_once=5 "
      "learner.epsilon.sweep=0.2,0.5,0.8 --resume --out $T/sweep",
      kRun);
  const auto stop_at = [&](int lines) {
    return shell(folder,
                 fmt::format("{} & until [ $(cat $T/sweep/points/0*/metrics.jsonl | wc -l) -ge {} ] || "
                             "! kill -0 $!; do :; done; kill -INT $!; wait $!",
                             command, lines))
        .status;
  };
  ASSERT_EQ(stop_at(4), 130);
  EXPECT_EQ(run_json(folder, command + " --dry-run")["stages"][1]["state"], "started");
  // A kill between the saves of two points leaves one of them behind.
  const Path state = folder / "sweep/points/1-epsilon=0.5/checkpoints/state.safetensors";
  const std::string earlier = read_bytes(state);
  ASSERT_EQ(
      stop_at(static_cast<int>(read_lines(folder / "sweep/points/0-epsilon=0.2/metrics.jsonl").size()) + 4),
      130);
  write_atomically(state, earlier);
  expect_points_as_alone(folder, run_json(folder, command), "cpu");
}

TEST(SweepCommand, ABadPointIsRefusedBeforeAnyRuns) {
  const TempFolder folder;
  write_texts(folder);
  const std::string run = std::string(kRun) + "--out $T/sweep ";
  EXPECT_THAT(error_of(folder, run + "bandit.tau.sweep=0.5,2"),
              HasSubstr("point 1-tau=2: bandit.tau must be a number from 0 to 1"));
  EXPECT_THAT(error_of(folder, run + "bandit.tau.sweep=0.5,0.5"), HasSubstr("have the same settings"));
  EXPECT_THAT(error_of(folder, run + "users.sweep=formal,nobody"), HasSubstr("no user named \"nobody\""));
  EXPECT_THAT(
      error_of(
          folder,
          run +
              "learner.algorithm=authors seeds=9000 engine.runs_at_once=9000 dialogues.sweep=600,2000000000"),
      HasSubstr("too big for memory"));
  EXPECT_THAT(
      error_of(folder, std::string(kTune) + "--out $T/sweep data.train.sweep=$T/texts.jsonl,$T/absent"),
      HasSubstr("cannot read"));
  EXPECT_FALSE(exists(folder / "sweep"));
}

TEST(SweepCommand, APointThatFailsDoesNotStopTheOthers) {
  const TempFolder folder;
  const std::string command = std::string(kRun) + "bandit.tau.sweep=0,0.5,1 --resume --out $T/sweep";
  const Json results = run_json(folder, command);
  shell(folder, "rm -r $T/sweep/results.json $T/sweep/points/[01]*/{results.json,checkpoints}");
  write_atomically(folder / "sweep/points/0-tau=0/checkpoints/state.safetensors", "damaged");
  EXPECT_THAT(error_of(folder, command), HasSubstr("1 of 3 points failed"));
  EXPECT_TRUE(exists(folder / "sweep/points/1-tau=0.5/results.json"));
  EXPECT_THAT(read_text(folder / "sweep/report.html"), HasSubstr("Point 0-tau=0 failed"));
  fs::remove_all(folder / "sweep/points/0-tau=0");
  EXPECT_EQ(run_json(folder, command), results);
}

TEST(SweepCommand, OtherExperimentsRunPointByPoint) {
  const TempFolder folder;
  write_texts(folder);
  run_json(folder, std::string(kTune) + "training.learning_rate.sweep=log:0.001:0.01:2 --out $T/sweep");
  run_json(folder, std::string(kTune) + "training.learning_rate=0.01 --out $T/alone");
  expect_same_run(folder / "sweep/points/1-learning_rate=0.01", folder / "alone");
}

TEST(DryRun, TrainsAndWritesNothing) {
  const TempFolder folder;
  write_texts(folder);
  for (const std::string& command :
       Texts{kRun, kTune, "throng run configs/must/paper-tiny.toml --device cpu "}) {
    const Json plan = run_json(folder, "THRONG_CACHE=$T/cache " + command + "--dry-run --out $T/run");
    for (const Json& stage : plan["stages"]) EXPECT_EQ(stage["state"], "to do") << stage;
    EXPECT_GT(plan["host_bytes"], plan["device_bytes"]);
    EXPECT_GT(plan["device_bytes"], 0);
  }
  EXPECT_FALSE(exists(folder / "run"));
  EXPECT_FALSE(exists(folder / "cache"));
  EXPECT_THAT(error_of(folder, std::string(kRun) + "--dry-run --out $T"), HasSubstr("is not empty"));
  EXPECT_THAT(error_of(folder, kRun), HasSubstr("--out is required"));
}

TEST(DryRun, CountsTheNetworksOfUntrainedUsers) {
  SKIP_WITHOUT_DATA("restaurant");
  const TempFolder folder;
  const auto plan_for = [&](const char* users) {
    return run_json(folder, fmt::format("THRONG_CACHE=$T/cache throng run must/agenda --device cpu --dry-run "
                                        "models.gpt.from=scratch strategies=uniform users={}",
                                        users));
  };
  const Json plan = plan_for("gpt");
  EXPECT_EQ(plan["stages"][1]["name"], "user gpt");
  EXPECT_EQ(plan["stages"][1]["state"], "to do");
  EXPECT_GT(plan["stages"][1]["device_bytes"], 0);
  EXPECT_GT(plan["stages"][2]["device_bytes"], plan_for("agen_t")["device_bytes"]);
  EXPECT_FALSE(exists(folder / "cache/models"));
}

TEST(DryRun, ReportsMemoryThatItCouldNotTake) {
  const TempFolder folder;
  write_texts(folder);
  const Json plan = run_json(
      folder,
      fmt::format("for i in $(seq 11); do cat $T/texts.jsonl $T/texts.jsonl > $T/more; mv $T/more "
                  "$T/texts.jsonl; done\n"
                  "ulimit -d 1000000; {}model.width=256 model.layers=4 training.batch=100000 --dry-run",
                  kTune));
  EXPECT_GT(plan["device_bytes"], size_t{20} << 30);
}

TEST(DryRun, CountsWhatATrainerTakes) {
  Gpt2Config config;
  config.vocabulary = 300;
  config.positions = config.width = 32;
  config.inner = 128;
  config.layers = config.heads = 2;
  config.end_token = 0;
  const Gpt2Weights weights = Gpt2Weights::random(config, 0);
  const Gpt2Trainer trainer(cpu_backend(), DType::kF32, weights, {}, 200);
  // Weights, gradients and two moments; the rest is padding and the batch.
  const auto expected = static_cast<double>(trainer.activation_bytes() + 4 * weight_bytes(config));
  EXPECT_NEAR(static_cast<double>(training_bytes(cpu_backend(), DType::kF32, weights, {200, 200})), expected,
              expected / 30);
}

}  // namespace
}  // namespace throng::testing
