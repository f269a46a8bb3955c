#include "rl/evaluation.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "dialogue/goals.hpp"
#include "report/printable.hpp"
#include "rl/policy_file.hpp"

namespace throng {
namespace {

/// What the system made of an utterance.
std::string understanding(const Task& task, UserAct heard, const Mentions& mentions) {
  std::string text = kUserActNames[index_of(heard)];
  for (const Slot* slot : task.schema.value_slots(mentions.slots)) {
    text += fmt::format(", {} = {}", slot->name, task.values[mentions.values[slot->index]]);
  }
  return text;
}

std::string verdict(const Outcome& outcome) {
  constexpr std::array<const char*, 5> kEndings = {"", "success", "failure (the user's checks did not pass)",
                                                   "failure (the system's act does not answer the user's)",
                                                   "failure (out of turns)"};
  return fmt::format("{}; strict {}", kEndings[index_of(outcome.ending)],
                     outcome.strict ? "success" : "failure");
}

Dialogue opening_of(const TaskView& view, const Trial& trial, const Outcome& outcome) {
  Dialogue dialogue;
  dialogue.start(view, trial.cast.users[outcome.user],
                 episode_key(trial.seed, Stream::kFinalTest, 0, outcome.episode));
  return dialogue;
}

/// Plays an outcome's moves again. It calls `spoken()` at each user turn, and `answered(act heard, mentions)`
/// at each system turn.
template <class Spoken, class Answered>
void replay(const TaskView& view, const TestedPolicy& policy, const Outcome& outcome, Dialogue& dialogue,
            const Spoken& spoken, const Answered& answered) {
  for (int turn = 0; turn < outcome.turns; ++turn) {
    spoken();
    Reading reading;
    dialogue.read(view, reading);
    dialogue.hear(outcome.heard(turn), reading);
    dialogue.act(view, outcome.action(turn), policy.chooser == Chooser::kRule);
    answered(outcome.heard(turn), reading.mentions);
  }
  if (outcome.ending != Ending::kWrongAnswer) spoken();
}

}  // namespace

TestedPolicy TestedPolicy::named(const std::string& name, const Task& task) {
  if (name == "rule") return {Chooser::kRule};
  if (name == "random") return {Chooser::kRandom};
  return {Chooser::kGreedy, load_policy(name, task)};
}

Evaluation evaluate(Environment& environment, const TestedPolicy& policy, const Trial& trial) {
  Backend& backend = environment.backend();
  const int count = trial.dialogues * trial.cast.size;
  const Buffer<RunPlan> plans(backend, std::vector{RunPlan{.seed = trial.seed}});
  const Buffer<float> weights(backend, policy.weights);
  const Buffer<Tally> tallies(backend, trial.cast.size);
  const Buffer<Outcome> outcomes(backend, trial.keep_outcomes ? count : 0);
  Rollout job;
  job.cast = trial.cast;
  job.runs = 1;
  job.plans = plans.data();
  job.weights = policy.weights.empty() ? nullptr : weights.data();
  job.chooser = policy.chooser;
  job.stream = Stream::kFinalTest;
  job.count = count;
  job.per_user = trial.dialogues;
  job.tallies = tallies.data();
  job.outcomes = trial.keep_outcomes ? outcomes.data() : nullptr;
  environment.play(job);

  Evaluation evaluation{{}, outcomes.download()};
  for (const Tally& tally : tallies.download()) evaluation.scores.push_back(Score::of(tally));
  return evaluation;
}

std::string transcript(const Task& task, const TestedPolicy& policy, const Trial& trial,
                       const Outcome& outcome) {
  const TaskView view = host_view(task.tables);
  const int user = trial.cast.users[outcome.user];
  Dialogue dialogue = opening_of(view, trial, outcome);
  std::string text =
      fmt::format("# {}, dialogue {}: {}\ngoal    {}\n", task.users[user], outcome.episode + 1,
                  verdict(outcome), describe_goal(task, task.tables.goals[dialogue.goal()]).dump());
  const auto add_user_turn = [&] {
    text += fmt::format("user    {}  [{}]\n", task.user_text(dialogue.message(), dialogue.user().wishes()),
                        kUserActNames[index_of(dialogue.user().turn().act)]);
  };
  replay(view, policy, outcome, dialogue, add_user_turn, [&](UserAct heard, const Mentions& mentions) {
    const SystemTurn& system = dialogue.tracker().turn();
    text += fmt::format("          heard as {}\nsystem  {}  [{}]\n", understanding(task, heard, mentions),
                        task.system_text(system), kSystemActNames[index_of(system.act)]);
  });
  return printable(text);
}

std::vector<Diversity> user_language(const Task& task, const TestedPolicy& policy, const Trial& trial,
                                     const std::vector<Outcome>& outcomes) {
  const TaskView view = host_view(task.tables);
  std::vector<Diversity> speakers(trial.cast.size);
  for (const Outcome& outcome : outcomes) {
    Dialogue dialogue = opening_of(view, trial, outcome);
    const auto count = [&] {
      Utterance said{};
      speak(view, dialogue.message(), dialogue.user().wishes(), said);
      speakers[outcome.user].add({said.tokens, static_cast<size_t>(said.length)});
    };
    replay(view, policy, outcome, dialogue, count, [](UserAct, const Mentions&) {});
  }
  return speakers;
}

}  // namespace throng
