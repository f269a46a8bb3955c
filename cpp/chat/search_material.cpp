#include "chat/material.hpp"
#include "experiments/chosen_task.hpp"
#include "rl/policy_classifier.hpp"
#include "rl/transcript.hpp"

namespace throng::chat {
namespace {

Round round_for(const Task& task, const Goal& goal) {
  Words lines;
  const auto add = [&](const std::string& lead, SlotSet slots, const ValueId* values) {
    Words pairs;
    for (const Slot* slot : task.schema.value_slots(slots))
      pairs.push_back((slot->in_database() ? slot->spoken : slot->name) + " = " +
                      task.values[values[slot->index]]);
    if (!pairs.empty()) lines.push_back(lead + join(pairs, ", ") + ".");
  };
  const SlotSet booking = task.tables.bookable();
  add("Find one with ", goal.first_slots & kSearchSlots, goal.first);
  add("If there is none, change to ", goal.second_slots & kSearchSlots, goal.second);
  add("Book it for ", goal.first_slots & booking, goal.first);
  add("If the booking fails, change to ", goal.second_slots & booking, goal.second);
  Words requests;
  for (const Slot* slot : task.schema.slots_of(UserAct::kAskInfo, goal.requests))
    requests.push_back(slot->spoken);
  if (!requests.empty()) lines.push_back("Ask for its " + join(requests, ", ") + ".");
  return {join(lines, "\n"), goal.second_slots == 0 && (goal.first_slots & booking) == 0};
}

}  // namespace

std::vector<Round> search_goals(const std::string& task, const Path& data) {
  const Task loaded = Task::load(task, data);
  std::vector<Round> rounds;
  for (const Goal& goal : loaded.tables.goals) rounds.push_back(round_for(loaded, goal));
  return rounds;
}

std::vector<Round> search_dialogues(Backend& backend, const Plan& plan, int count, const Path& models,
                                    const Path& data) {
  const SystemChoice& system = plan.subjects.front().system;
  const Task task = Task::load(system.task, data);
  const TestedPolicy policy = TestedPolicy::named(system.policy, task);
  TaskChoice choice{
      .task = system.task, .data = data, .classifier = classifier_file(system.policy, ""), .models = models};
  for (const Subject& subject : plan.subjects) choice.users.push_back(subject.name);
  const std::shared_ptr<Backend> borrowed(&backend, [](Backend*) {});
  const ChosenSearchTask chosen(borrowed, task, choice);
  Environment& environment = *chosen.environment;
  const Evaluation evaluation = evaluate(environment, policy, {chosen.cast, count, plan.seed, true});

  std::vector<Round> rounds;
  for (size_t index = 0; index < evaluation.outcomes.size(); ++index) {
    const Transcript transcript = transcribe(environment, evaluation, index);
    if (std::ssize(rounds) < count) rounds.push_back(round_for(task, task.tables.goals[transcript.goal]));
    Item& item = rounds[index % count].items.emplace_back(Item{transcript.outcome.user});
    for (const Transcript::Turn& turn : transcript.turns) item.simulated.push_back({turn.said, turn.answer});
  }
  return rounds;
}

}  // namespace throng::chat
