#include "chat/material.hpp"
#include "multidomain/names.hpp"
#include "multidomain/scripts.hpp"
#include "multidomain/transcript.hpp"

namespace throng::chat {
namespace {

namespace md = multidomain;

/// The test split's goals, less the first choices that are meant to fail and often do not.
constexpr const char* kGoals = "test-plain";

Round round_for(const md::World& world, const md::Goal& goal) {
  Words lines;
  for (const md::DomainGoal& part : goal) {
    std::string line = md::domain_name(part.domain) + ":";
    const auto add = [&](const char* lead, std::span<const md::Pair> pairs) {
      Words slots;
      for (const md::Pair& pair : pairs)
        slots.push_back(md::slot_words(pair.slot) +
                        (pair.value == md::kAsk ? "" : " = " + world.text(pair.value)));
      if (!slots.empty()) line += lead + join(slots, ", ") + ".";
    };
    add(" Find one with ", part.info);
    add(" Book it for ", part.book);
    add(" Ask for its ", part.requests);
    lines.push_back(line);
  }
  return {join(lines, "\n"), goal.size == 1};
}

std::vector<Round> rounds_for(const md::World& world, const md::Trial& trial) {
  std::vector<Round> rounds;
  for (int index = 0; index < trial.dialogues; ++index) {
    md::Goal goal;
    md::make_goal(world.tables(), trial.goals, index, trial.series.at(index).at(md::Purpose::kGoal), goal);
    rounds.push_back(round_for(world, goal));
  }
  return rounds;
}

}  // namespace

std::vector<Round> multiwoz_goals(const Path& data) {
  const md::World world = md::World::load(data);
  const md::GoalSource source = md::goal_source(kGoals);
  return rounds_for(world, {source, {}, world.tables().splits[source.split].count, {}});
}

std::vector<Round> multiwoz_dialogues(const Plan& plan, int count, const Path& data) {
  const auto script = md::script_named(plan.subjects.front().system.policy);
  require(script.has_value(), "on the multiwoz task, users are rated against rule, tell-all or random");
  md::Trial trial{md::goal_source(md::goal_source_names().front()),
                  {},
                  count,
                  md::series_of(plan.seed, md::Stream::kEvaluation)};
  for (const Subject& subject : plan.subjects) trial.users.push_back(md::load_user(subject.name));
  const md::World world = md::World::load(data);
  const md::Transcriber transcriber(world, data);
  std::vector<Round> rounds = rounds_for(world, trial);
  for (int index = 0; index < count; ++index) {
    for (int user = 0; user < std::ssize(trial.users); ++user) {
      const auto said =
          transcriber.transcript(trial, user, index, md::scripted_system(world.tables(), *script)).utterances;
      Item& item = rounds[index].items.emplace_back(Item{user});
      for (size_t at = 0; at < said.size(); at += 2)
        item.simulated.push_back({said[at].words, at + 1 < said.size() ? said[at + 1].words : ""});
    }
  }
  return rounds;
}

}  // namespace throng::chat
