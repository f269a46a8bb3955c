// The multi-domain task's kernels, its learner, and its commands.
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "multidomain/phrasebook.hpp"
#include "multidomain/trainer.hpp"
#include "rl/ops.hpp"
#include "support/command.hpp"
#include "support/multidomain.hpp"

namespace throng::multidomain {
namespace {

using testing::cpu_backend;
using ::testing::HasSubstr;
using testing::shell;
using testing::TempFolder;

constexpr RandomKey kSeries = RandomKey::from_seed(3);

class Multidomain : public WithWorld {
 protected:
  static Recipe recipe_of(const std::string& toml) { return Recipe::read(Settings::parse(toml, "a test")); }

  /// Before a first step PPO's ratio is one, so the loss of a turn is minus its normalised advantage.
  static void expect_ratios_of_one(Backend& backend, double tolerance) {
    const Simulator simulator(backend, world());
    Trainer trainer(
        simulator,
        recipe_of("learner = {lanes = 9, horizon = 3, minibatches = 1, entropy = 0, value_weight = 0}"),
        {Temper{}}, 0);
    trainer.begin_round(0, std::vector{1.0});
    trainer.reinforce(0);
    const std::vector<Turn> turns = trainer.turns();
    Moments moments;
    for (const Turn& turn : turns) {
      moments.sum += turn.decision.advantage;
      moments.squares += turn.decision.advantage * turn.decision.advantage;
    }
    const BatchSummary batch = summarise_batch({}, 9, 27, moments);
    const std::vector<float> losses = trainer.losses();
    for (size_t row = 0; row < turns.size(); ++row)
      EXPECT_NEAR(losses[row], (batch.shift - turns[row].decision.advantage) * batch.scale, tolerance) << row;
  }

  struct Played {
    std::vector<uint32_t> numbers;
    std::vector<int32_t> tokens;
    std::vector<float> log_probabilities;
  };

  /// Some training turns under fixed logits.
  static Played play_lanes(Backend& backend, const Phrasebook& book) {
    constexpr int kLanes = 13;
    constexpr int kCapacity = 24;
    const Simulator simulator(backend, world());
    Cast cast = cast_of({Temper{}, load_user("muddled")});
    cast.shares[0] = cast.shares[1] = 0.5F;
    const Buffer<Cast> device_cast(backend, std::span<const Cast>(&cast, 1));
    const Buffer<Lane> states(backend, kLanes);
    const Buffer<Turn> turns(backend, kLanes);
    const Buffer<Tally> tallies(backend, 2);
    const Buffer<float> inputs(backend, kLanes * kPaddedFeatures);
    const Buffer<float> logits(backend, std::vector<float>(kLanes * kPaddedActions, -2));
    const Buffer<int32_t> tokens(backend, kLanes * (kCapacity + 1));
    const DeviceWording wording(backend, book);
    const Lanes lanes{simulator.tables(), device_cast.data(), {}, {}, states.data(), kLanes, 0};
    Ops& ops = simulator.ops();
    ops.start(lanes, kSeries, 0);
    Played played;
    for (int step = 0; step < 6; ++step) {
      ops.choose({Tensor::of(logits.data(), kLanes, kPaddedActions), states.data(), turns.data(), false});
      ops.exchange({lanes, turns.data(), step % 3 == 2, {.success = 1, .unasked = 0.25F}, tallies.data()});
      ops.observe(states.data(), Tensor::of(inputs.data(), kLanes, kPaddedFeatures));
      ops.word({wording.wording(), states.data(), kLanes, kCapacity, tokens.data() + kLanes, tokens.data()});
      for (const Turn& turn : turns.download()) {
        turn.actions.for_each([&](int action) { played.numbers.push_back(action); });
        played.numbers.push_back(std::bit_cast<uint32_t>(turn.decision.reward + 0.0F));
        played.log_probabilities.push_back(turn.decision.log_probability);
      }
      for (const float input : inputs.download()) played.numbers.push_back(std::bit_cast<uint32_t>(input));
      std::ranges::copy(tokens.download(), std::back_inserter(played.tokens));
    }
    for (const Tally& tally : tallies.download()) {
      EXPECT_GT(tally.dialogues, 0);
      played.numbers.insert(played.numbers.end(), {tally.dialogues, tally.successes});
    }
    return played;
  }

  static Json run_json(const TempFolder& folder, const std::string& command) {
    const testing::Finished finished = shell(folder, with_data(command) + " --json");
    require(finished.status == 0, "`{}` failed: {}", command, finished.errors);
    return parse_json(finished.out, command);
  }
  static std::string with_data(const std::string& script) {
    return fmt::format("export THRONG_DATA='{}'\n{}", testing::data_path().string(), script);
  }
};

TEST_F(Multidomain, CudaPlaysTheSameDialoguesAsTheCpu) {
  SKIP_WITHOUT_CUDA();
  const Simulator cpu(cpu_backend(), world());
  const Simulator cuda(*testing::cuda_backend(), world());
  // A simulated GPU is too slow for the batches that fill its warps.
  const int dialogues = std::getenv("CUDASIM") != nullptr ? 33 : 140001;
  for (const auto& [script, goals] : {std::pair(Script::kRule, "generated"),
                                      {Script::kTellAll, "test"},
                                      {Script::kRandom, "generated-true-rates"}}) {
    const Trial trial{goal_source(goals), {Temper{}, load_user("muddled")}, dialogues, kSeries};
    EXPECT_TRUE(cuda.play(script, trial) == cpu.play(script, trial)) << goals;
  }
  Vocabulary words;
  const Phrasebook book(world(), testing::data_path(), word_tokenizer(words));
  const Played expected = play_lanes(cpu_backend(), book);
  const Played found = play_lanes(*testing::cuda_backend(), book);
  EXPECT_EQ(found.numbers, expected.numbers);
  EXPECT_EQ(found.tokens, expected.tokens);
  // Sums of 209 approximate logarithms.
  EXPECT_THAT(found.log_probabilities,
              ::testing::Pointwise(::testing::FloatNear(1e-3), expected.log_probabilities));
}

TEST_F(Multidomain, TheFirstRatioIsOne) { expect_ratios_of_one(cpu_backend(), 1e-3); }

TEST_F(Multidomain, CudaFirstRatioIsOne) {
  SKIP_WITHOUT_CUDA();
  // Products of another shape may round some bf16 logits the other way.
  expect_ratios_of_one(*testing::cuda_backend(), 0.1);
}

TEST_F(Multidomain, ReinforceLearnsToStopSayingWhatNobodyAsked) {
  const Simulator simulator(cpu_backend(), world());
  Trainer trainer(
      simulator,
      recipe_of("learner = {algorithm = 'reinforce', lanes = 64, discount = 0.5}\nreward.unasked = 1"),
      {Temper{}}, 0);
  trainer.begin_round(0, std::vector{1.0});
  const auto reward_after = [&](int updates) {
    for (int update = 0; update < updates; ++update) trainer.reinforce(0);
    double total = 0;
    for (const Turn& turn : trainer.turns()) total += turn.decision.reward;
    return total;
  };
  const double before = reward_after(1);
  EXPECT_LT(before, 0);
  EXPECT_GT(reward_after(30), before / 2);
}

TEST(MultidomainOps, ActionsAreDrawnWithTheirProbabilities) {
  constexpr int kLanes = 4000;
  std::vector<Lane> lanes(kLanes);
  std::vector<Turn> turns(kLanes);
  std::vector<float> logits(kLanes * kPaddedActions, -40);
  for (int lane = 0; lane < kLanes; ++lane) {
    lanes[lane].dialogue.key = kSeries.at(lane);
    logits[lane * kPaddedActions] = std::log(3.0F);
    logits[lane * kPaddedActions + kActions - 1] = -std::log(3.0F);
  }
  cpu_backend().rl().multidomain().choose(
      {Tensor::of(logits.data(), kLanes, kPaddedActions), lanes.data(), turns.data(), false});
  int both = 0;
  for (const Turn& turn : turns) {
    const bool first = turn.actions.has(0);
    const bool last = turn.actions.has(kActions - 1);
    both += first && last ? 1 : 0;
    ASSERT_NEAR(std::exp(turn.decision.log_probability), (first ? 0.75 : 0.25) * (last ? 0.25 : 0.75), 1e-4);
  }
  EXPECT_NEAR(both, kLanes * 3.0 / 16, 4 * 25);
}

TEST(MultidomainOps, CreditStopsAtAnEndAndTrustsTheValueAtACut) {
  std::vector<Turn> turns(3);
  turns[0].decision.reward = 1;
  turns[0].ends = true;
  turns[1].decision.reward = 2;
  turns[2].decision.reward = 4;
  const float values[] = {0.25F, 0.5F, 0.75F, 16};
  Moments moments;
  BatchSummary summary{};
  cpu_backend().rl().multidomain().assign_credit(
      {{.discount = 0.5F}, 1, 3, turns.data(), values, &moments, &summary});
  EXPECT_EQ(turns[0].decision.value, 1);
  EXPECT_EQ(turns[1].decision.value, 8);
  EXPECT_EQ(turns[2].decision.value, 12);
  EXPECT_EQ(turns[1].decision.advantage, 7.5);
}

TEST_F(Multidomain, OnlyConvlabsRewardPaysForStalling) {
  const auto reward_of_stalling = [](const std::string& faults) {
    const Cast cast = cast_of({Temper{}});
    Lane lane{};
    Turn turn{};
    const Exchange job{{&tables(), &cast, {}, {}, &lane, 1, 1},
                       &turn,
                       false,
                       recipe_of("faults = '" + faults + "'").rewards};
    // This user misses the answer and keeps asking, but the evaluator takes it.
    lane.dialogue.user.goal.add(
        {.domain = kHotel, .info = {}, .fail_info = {}, .book = {}, .fail_book = {}, .requests = {}});
    lane.dialogue.user.goal[0].requests.set(kPhone, kAsk);
    lane.dialogue.open(tables(), {.mishears = 1});
    turn.actions.set(tables().action_bits[Tuple::of(kHotel, Intent::kInform).act][kPhone]);
    job.advance(lane, 0);
    turn.actions = {};
    job.advance(lane, 0);
    return turn.decision.reward;
  };
  EXPECT_GT(reward_of_stalling("convlab2"), 0);
  EXPECT_LT(reward_of_stalling("none"), 0);
}

TEST_F(Multidomain, PpoLearnsToTellOnlyWhatIsAskedAndItsCheckpointEvaluatesAsReported) {
  const TempFolder folder;
  const Json results =
      run_json(folder,
               "throng run configs/multiwoz/ppo.toml --device cpu --out $T/run learner.lanes=512 "
               "imitation.updates=80 updates=80 test.every=80 test.dialogues=500 test.final_dialogues=1000");
  const Json& last = results["runs"][0]["last"];
  EXPECT_GT(last["success"]["agenda"], 95);
  EXPECT_GT(last["inform_f1"]["agenda"], results["rule"]["inform_f1"]["agenda"].get<double>() + 4);
  EXPECT_THAT(read_text(folder / "run/report.html"), HasSubstr("rule system"));
  const Json evaluated =
      run_json(folder,
               "throng eval --task multiwoz --device cpu --dialogues 1000 --transcripts $T/text "
               "--policy $T/run/checkpoints/uniform/seed-0/last.safetensors");
  for (const char* figure : {"success", "strict_success", "inform_f1", "utterances"})
    EXPECT_EQ(evaluated[figure], last[figure]);
  EXPECT_NEAR(std::stod(shell(folder, "grep -c '^result: strict' $T/text").out) / 10,
              last["strict_success"]["agenda"], 1e-9);
}

TEST_F(Multidomain, HeldOutUsersAreNeverTrainedWithAndResumingChangesNothing) {
  const TempFolder folder;
  const std::string run =
      "throng run configs/multiwoz/must.toml --device cpu seeds=1 'strategies=[\"adaptive\",\"sequential\"]' "
      "updates=24 "
      "imitation.updates=2 learner.lanes=16 test.every=2 test.dialogues=4 test.final_dialogues=4 "
      "engine.save_seconds=0 --out ";
  const Json whole = run_json(folder, "OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive " + run + "$T/whole");
  const auto stop_with = [&](const char* signal, int lines) {
    return shell(folder, with_data(fmt::format(
                             "{}$T/broken --resume & until [ $(cat $T/broken/metrics.jsonl | wc -l) -ge "
                             "{} ] || ! kill -0 $!; do :; done; kill -{} $!; wait $!",
                             run, lines, signal)))
        .status;
  };
  EXPECT_EQ(stop_with("INT", 3), 130);
  EXPECT_EQ(stop_with("KILL", 16), 137);
  EXPECT_EQ(run_json(folder, run + "$T/broken --resume")["runs"], whole["runs"]);
  for (const char* file : {"metrics.jsonl", "checkpoints/adaptive/seed-0/best.safetensors",
                           "checkpoints/sequential/seed-0/last.safetensors"})
    EXPECT_EQ(sha256(read_bytes(folder / "broken" / file)), sha256(read_bytes(folder / "whole" / file)))
        << file;
  const Json line = parse_json(shell(folder, "sed -n 13p $T/whole/metrics.jsonl").out, "a line");
  EXPECT_GT(line["trained_with"]["careless"], 0);
  for (const std::string user : whole["held_out"]) EXPECT_EQ(line["trained_with"][user], 0);
  EXPECT_THAT(read_text(folder / "whole/report.html"), HasSubstr("Users drawn by adaptive"));
}

TEST_F(Multidomain, BadInputIsNamed) {
  const TempFolder folder;
  const auto expect_error = [&](const std::string& command, const char* text) {
    const testing::Finished finished = shell(folder, with_data(command));
    EXPECT_EQ(finished.status, 1) << command;
    EXPECT_THAT(finished.errors, HasSubstr(text));
  };
  const std::string eval = "throng eval --task multiwoz --device cpu --policy ";
  expect_error(eval + "rules", "there is no file rules");
  expect_error(eval + "rule --users nobody", "choose from agenda, ");
  expect_error(eval + "rule --goals tests", "choose from generated, ");
  expect_error(eval + "rule --data $T", "throng data fetch convlab2");
  expect_error("echo patience=21 >$T/u.TOML;" + eval + "rule --users $T/u.TOML", "patience");
  const std::string run = "throng run configs/multiwoz/ppo.toml --device cpu --out $T/run ";
  expect_error(run + "held_out=agenda", "repeats the user");
  expect_error(run + "held_out=terse strategies=single:terse", "names \"terse\"");
  expect_error(run + "learner.minibatches=7", "must divide");
  expect_error(run + "learner.lanes=1048576 learner.horizon=256", "lower learner.lanes");
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));

  Network(cpu_backend(), {}).save(folder / "policy");
  TensorFile file = TensorFile::load(folder / "policy", "multidomain-policy", 1);
  file.put_floats("policy.0.weight", {100, 339}, std::vector<float>(33900));
  file.save(folder / "policy", "multidomain-policy", 1);
  EXPECT_FAILS_WITH(Network::load(cpu_backend(), folder / "policy"), "339");
}

}  // namespace
}  // namespace throng::multidomain
