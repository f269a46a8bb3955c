#include "users/simulated_corpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rl/act_classifier.hpp"
#include "rl/population.hpp"
#include "rl/transcript.hpp"

namespace throng {
namespace {

/// Far from the seeds of experiments, so that no network learns from the dialogues of their tests.
constexpr uint64_t kSeed = uint64_t{1} << 60;

/// It samples its actions. Acting greedily it would seldom ask for a preference, and a network would not
/// learn to answer that.
TestedPolicy own_system(Environment& environment, const Cast& cast, int dialogues) {
  const Learner learner = Learner::read(Settings::parse("", "the default learner"));
  const Regimen regimen{cast, learner, static_cast<uint32_t>(dialogues),
                        static_cast<uint32_t>(ceil_div(dialogues, learner.batch))};
  const RunPlan plan{.seed = kSeed, .cumulative = {1}};
  Population population(environment, regimen, {&plan, 1});
  for (int left = dialogues; left > 0; left -= learner.batch)
    population.train_round(std::min(left, learner.batch));
  return {Chooser::kSample, population.weights_of(Population::Weights::kLatest, 0)};
}

Span span_of(const Task& task, const SystemTurn& turn, InformedValues& informed) {
  const std::string& wording = task.system_wording[index_of(turn.act)];
  std::map<size_t, InformedValues::Pairs::value_type> by_place;
  for (size_t i = 0; turn.row != kNoRow && i < task.schema.slots().size(); ++i) {
    const std::string& slot = task.schema.slots()[i].name;
    const size_t place = wording.find("{" + slot + "}");
    if (place != std::string::npos) by_place[place] = {slot, lower_case(task.database.rows[turn.row][i])};
  }
  InformedValues::Pairs spoken;
  for (const auto& entry : by_place) spoken.push_back(entry.second);
  informed.update(spoken);
  Span span;
  span.informed = informed.values(turn.act == SystemAct::kNoMatch);
  for (const Slot* slot : task.schema.value_slots(turn.asked)) span.requested.push_back(slot->name);
  return span;
}

CorpusDialogue recorded(const Task& task, const Transcript& transcript) {
  CorpusDialogue dialogue{GoalOutline::of(task.tables.goals[transcript.goal]), {}};
  InformedValues informed;
  SystemTurn heard;
  for (const Transcript::Turn& turn : transcript.turns) {
    dialogue.turns.push_back({.system = heard_text(task, heard),
                              .span = span_of(task, heard, informed),
                              .acts = {turn.user},
                              .sentence = lower_case(turn.sentence),
                              .said = turn.said});
    heard = turn.system;
  }
  return dialogue;
}

}  // namespace

Simulation::Simulation(Backend& backend, Task task, const std::string& user,
                       const SimulationSettings& settings)
    : task_(std::move(task)), user_(user), settings_(settings) {
  task_.require_users({user});
  require(!Settings::load(task_.user_file(user)).has("model"),
          "the user \"{}\" follows no agenda, so its dialogues cannot be simulated for a corpus", user);
  task_.add_trained_users(backend, {user});
}

std::string Simulation::signature() const {
  return fmt::format("{} {} {} {} {} {} {}", kSimulatorVersion, task_.fingerprint(), user_,
                     settings_.dialogues, settings_.training_dialogues, settings_.classifier.epochs,
                     text_signature(task_));
}

UserCorpus Simulation::play(Backend& backend) const {
  Environment environment(backend, task_, act_classifier(backend, task_, settings_.classifier));
  const Trial trial{cast_of(task_, {user_}), settings_.dialogues, kSeed, true};
  const TestedPolicy policy = own_system(environment, trial.cast, settings_.training_dialogues);
  UserCorpus corpus;
  const Evaluation evaluation = evaluate(environment, policy, trial);
  for (size_t i = 0; i < evaluation.outcomes.size(); ++i)
    corpus.push_back(recorded(task_, transcribe(environment, evaluation, i)));
  return corpus;
}

}  // namespace throng
