#include "rl/transcript.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "dialogue/goals.hpp"
#include "report/printable.hpp"

namespace throng {
namespace {

std::string understanding(const Task& task, UserAct heard, const Mentions& mentions) {
  std::string text = kUserActNames[index_of(heard)];
  for (const Slot* slot : task.schema.value_slots(mentions.slots)) {
    text += fmt::format(", {} = {}", slot->name, task.values[mentions.values[slot->index]]);
  }
  return text;
}

std::vector<int32_t> tokens_said(const TaskView& view, const Dialogue& dialogue) {
  Utterance said{};
  speak(view, dialogue.message(), dialogue.wishes(), said);
  return {said.tokens, said.tokens + said.length};
}

/// Plays an outcome's moves again. It calls `spoken(dialogue)` at each user turn, and `answered(dialogue,
/// mentions)` at each system turn. Returns the dialogue's goal.
template <class Spoken, class Answered>
int replay(const TaskView& view, const Evaluation& evaluation, size_t index, const Spoken& spoken,
           const Answered& answered) {
  const Outcome& outcome = evaluation.outcomes[index];
  Dialogue dialogue;
  dialogue.start(view, evaluation.trial.cast.users[outcome.user],
                 episode_key(evaluation.trial.seed, Stream::kFinalTest, 0, outcome.episode));
  const bool has_last_word = !is_one_of(outcome.ending, Ending::kWrongAnswer, Ending::kUnparsable);
  for (int turn = 0; turn < outcome.turns + (has_last_word ? 1 : 0); ++turn) {
    if (dialogue.awaits_reply()) dialogue.take_reply(view, evaluation.replies[index].at(turn));
    spoken(dialogue);
    if (turn == outcome.turns) break;
    Reading reading;
    dialogue.read(view, reading);
    dialogue.hear(outcome.heard(turn), reading);
    dialogue.act(view, outcome.action(turn), evaluation.by_rule);
    answered(dialogue, reading.mentions);
  }
  return dialogue.goal();
}

}  // namespace

const char* cause_of(Ending ending) {
  constexpr std::array<const char*, kEndings> kCauses = {"",
                                                         "",
                                                         "the user's checks did not pass",
                                                         "the system's act does not answer the user's",
                                                         "out of turns",
                                                         "the user's network wrote no act"};
  return kCauses[index_of(ending)];
}

std::string Transcript::verdict() const {
  return fmt::format(
      "{}; strict {}",
      outcome.ending == Ending::kSuccess ? "success" : fmt::format("failure ({})", cause_of(outcome.ending)),
      outcome.strict ? "success" : "failure");
}

std::string Transcript::text() const {
  std::string lines =
      fmt::format("# {}, dialogue {}: {}\ngoal    {}\n", user, outcome.episode + 1, verdict(), goal_text);
  for (int at = 0; at < std::ssize(turns); ++at) {
    const Turn& turn = turns[at];
    lines += "user    " + turn.said;
    lines += turn.has_act ? fmt::format("  [{}]\n", kUserActNames[index_of(turn.user.act)]) : "\n";
    if (!turn.answered) continue;
    lines += fmt::format("          heard as {}\nsystem  {}  [{}]\n", turn.understood, turn.answer,
                         kSystemActNames[index_of(turn.system.act)]);
    if (at == failed_turn) lines += "          the dialogue failed here\n";
  }
  return printable(lines);
}

Transcript transcribe(const Environment& environment, const Evaluation& evaluation, size_t index) {
  const SentenceBook& book = environment.book();
  const Task& task = book.task();
  const TaskView view = book.on_host();
  Transcript result;
  result.outcome = evaluation.outcomes[index];
  const int user = evaluation.trial.cast.users[result.outcome.user];
  result.user = task.users[user];
  const auto spoken = [&](const Dialogue& dialogue) {
    Transcript::Turn& turn = result.turns.emplace_back();
    const Message message = dialogue.message();
    turn.user = dialogue.turn();
    turn.has_act = view.wordings[user].mind != Mind::kSentences;
    turn.sentence = book.text(message);
    turn.said = book.user_text(message, dialogue.wishes());
    turn.tokens = tokens_said(view, dialogue);
  };
  const auto answered = [&](const Dialogue& dialogue, const Mentions& mentions) {
    Transcript::Turn& turn = result.turns.back();
    turn.answered = true;
    turn.heard = dialogue.tracker().heard();
    turn.understood = understanding(task, turn.heard, mentions);
    turn.system = dialogue.tracker().turn();
    turn.answer = task.system_text(turn.system);
    const bool faulted = result.outcome.ending == Ending::kUnsatisfied && dialogue.faulted();
    if (faulted && result.failed_turn == kNone) result.failed_turn = dialogue.turns() - 1;
  };
  result.goal = replay(view, evaluation, index, spoken, answered);
  result.goal_text = describe_goal(task, task.tables.goals[result.goal]).dump();
  if (result.outcome.ending != Ending::kSuccess && result.failed_turn == kNone)
    result.failed_turn = result.outcome.turns - 1;
  return result;
}

std::vector<Diversity> user_language(const Environment& environment, const Evaluation& evaluation) {
  const TaskView view = environment.book().on_host();
  std::vector<Diversity> speakers(evaluation.trial.cast.size);
  for (size_t index = 0; index < evaluation.outcomes.size(); ++index) {
    Diversity& speaker = speakers[evaluation.outcomes[index].user];
    replay(
        view, evaluation, index, [&](const Dialogue& dialogue) { speaker.add(tokens_said(view, dialogue)); },
        [](const Dialogue&, const Mentions&) {});
  }
  return speakers;
}

}  // namespace throng
