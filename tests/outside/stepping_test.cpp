// Stepping with a caller's actions, on both backends. tests/python covers the interface as users see it.
#include "experiments/chosen_task.hpp"
#include "multidomain/policy.hpp"
#include "outside/multiwoz_step.hpp"
#include "outside/search.hpp"
#include "rl/policy_file.hpp"
#include "rl/transcript.hpp"
#include "support/multidomain.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using outside::Frame;
using outside::Restart;

std::shared_ptr<Backend> shared(Backend& backend) { return {std::shared_ptr<void>(), &backend}; }

outside::Actions as_actions(std::vector<int32_t> values, std::vector<int64_t> shape) {
  const auto owner = std::make_shared<std::vector<int32_t>>(std::move(values));
  return {{owner->data(), outside::Element::kInt32}, std::move(shape), Device::kCpu, owner};
}

/// Opens with its goal, or now and then with nothing, and leaves after two answers.
outside::User brief_user() {
  return {"brief", [](const std::vector<outside::UserPrompt>& prompts) {
            std::vector<outside::UserAnswer> answers;
            for (const outside::UserPrompt& prompt : prompts) {
              const bool leaves = prompt.history.size() >= 4;
              answers.push_back({leaves ? "thank you" : "i need " + prompt.constraints.front().second, {}});
              if (prompt.seed % 8 == 0) answers.back() = {};
            }
            return answers;
          }};
}

/// All that some steps with random actions return.
std::vector<std::string> trace(Backend& backend, const TaskChoice& choice, Restart restart, int steps) {
  constexpr int kCount = 67;
  const auto environments = open_environments(shared(backend), choice, {}, {kCount, restart, true});
  const bool several = environments->spaces().several_actions;
  std::vector<std::string> frames;
  Frame frame = environments->reset(3);
  int ended = 0;
  for (int step = 0; step < steps; ++step) {
    const int width = frame.shape.actions;
    std::vector<int32_t> actions;
    for (int at = 0; at < kCount * (several ? width : 1); ++at) {
      const RandomKey key = RandomKey::from_seed(step).at(at);
      actions.push_back(several ? static_cast<int>(key.below(40) == 0) : key.below(3));
    }
    frame = environments->step(
        as_actions(actions, several ? std::vector<int64_t>{kCount, width} : std::vector<int64_t>{kCount}));
    const auto add = [&]<class T>(const T* array, size_t columns) {
      frames.emplace_back(bytes_of(std::span(array, kCount * columns)));
    };
    add(frame.observations, frame.shape.observations);
    add(frame.masks, width);
    add(frame.users, 1);
    for (const bool* flags : {frame.terminated, frame.truncated, frame.successes, frame.strict_successes})
      add(flags, 1);
    // The device fuses the products in a reward.
    for (int at = 0; at < kCount; ++at) frames.push_back(fmt::format("{:.3f}", frame.rewards[at]));
    ended += static_cast<int>(std::count(frame.terminated, frame.terminated + kCount, true));
  }
  EXPECT_GT(ended, kCount / 2);
  return frames;
}

void expect_lockstep(const TaskChoice& choice, int steps) {
  for (const Restart restart : {Restart::kNextStep, Restart::kSameStep})
    EXPECT_TRUE(trace(cpu_backend(), choice, restart, steps) ==
                trace(*cuda_backend(), choice, restart, steps));
}

TEST(Stepping, CudaStepsSearchTasksAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  expect_lockstep({.task = "sample", .users = {"formal"}, .outside_users = {brief_user()}}, 7);
}

TEST(Stepping, CudaStepsMultiwozAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  SKIP_WITHOUT_DATA("convlab2");
  SKIP_WITHOUT_DATA("multiwoz21");
  expect_lockstep({.task = "multiwoz", .users = {"impatient", "hurried"}, .data = data_path()}, 12);
}

/// The engine's greedy policy, from a dense observation.
int greedy_action(const std::vector<float>& weights, const Frame& frame, int index) {
  const auto weight = [&](int row, int column) { return weights[policy_size(row) + column]; };
  std::array<float, kActions> logits{};
  uint32_t allowed = 0;
  for (int column = 0; column < kPolicyColumns; ++column) {
    float sum = weight(kHiddenBiasRow, column);
    for (int input = 0; input < frame.shape.observations; ++input)
      sum += frame.observations[index * frame.shape.observations + input] *
             weight(kFirstInputRow + input, column);
    for (int action = 0; action < kActions; ++action)
      logits[action] += std::tanh(sum) * weight(action, column);
  }
  for (int action = 0; action < kActions; ++action) {
    logits[action] += weight(kOutputBiasRow, action);
    allowed |= frame.masks[index * kActions + action] ? bit(action) : 0;
  }
  return best_action(logits.data(), allowed);
}

void expect_the_engines_dialogues(Backend& backend) {
  const ChosenSearchTask chosen(shared(backend), sample_task(),
                                {.users = {"casual"}, .outside_users = {brief_user()}});
  const std::vector<float> weights = random_policy(sample_task().tables, 16, RandomKey::from_seed(1));
  const auto act = [&](const Frame& frame) {
    std::vector<int32_t> actions;
    for (int index = 0; index < frame.shape.environments; ++index)
      actions.push_back(greedy_action(weights, frame, index));
    return as_actions(actions, {frame.shape.environments});
  };
  const Trial trial{chosen.cast, 20, 9, true};
  const Evaluation inside = evaluate(*chosen.environment, {Chooser::kGreedy, weights}, trial);
  const Evaluation stepped =
      evaluate(*chosen.environment,
               outside::tested(shared(backend), chosen.environment, {act, 17, true}, trial.seed), trial);
  ASSERT_EQ(stepped.outcomes.size(), 40);
  for (size_t index = 0; index < stepped.outcomes.size(); ++index)
    EXPECT_EQ(transcribe(*chosen.environment, stepped, index).text(),
              transcribe(*chosen.environment, inside, index).text());
  for (size_t user = 0; user < inside.scores.size(); ++user) {
    EXPECT_EQ(stepped.scores[user].failures, inside.scores[user].failures);
    EXPECT_EQ(stepped.scores[user].turns, inside.scores[user].turns);
  }
}

TEST(Stepping, AnOutsidePolicyPlaysTheEnginesDialogues) { expect_the_engines_dialogues(cpu_backend()); }

TEST(Stepping, CudaAnOutsidePolicyPlaysTheEnginesDialogues) {
  SKIP_WITHOUT_CUDA();
  expect_the_engines_dialogues(*cuda_backend());
}

}  // namespace
}  // namespace throng::testing

namespace throng::multidomain {
namespace {

using SteppingWithWorld = WithWorld;

TEST_F(SteppingWithWorld, TheMaskForbidsJustTheActionsThatHaveNoRow) {
  int forbidden = 0;
  for (int index = 0; index < 100; ++index) {
    Dialogue dialogue;
    dialogue.start(tables(), goal_source("generated"), {}, RandomKey::from_seed(0), index);
    for (SystemUtterance reply; !dialogue.over(); dialogue.exchange(tables(), reply)) {
      std::array<bool, kActions> mask{};
      outside::mask_actions(tables(), dialogue.belief, mask.data());
      for (int at = 0; at < kActions; ++at) {
        const Action action = tables().actions[at];
        const bool empty = value_of(tables(), dialogue, action, Encoding::kCorrected) == kEmpty;
        // Every row has a reference.
        if (!mask[at] || action.tuple.slot == kReference) {
          ASSERT_EQ(empty, !mask[at]) << at;
        }
        forbidden += mask[at] ? 0 : 1;
      }
      ScriptedTurn(tables(), dialogue, reply).answer(Script::kRule);
    }
  }
  EXPECT_GT(forbidden, 1000);
}

}  // namespace
}  // namespace throng::multidomain
