#include "multidomain/transcript.hpp"

namespace throng::multidomain {

System scripted_system(const Tables& tables, Script script) {
  return [&tables, script](const Dialogue& dialogue, SystemUtterance& reply) {
    ScriptedTurn(tables, dialogue, reply).answer(script);
  };
}

System recorded_system(const Tables& tables, Encoding encoding, std::span<const Actions> actions) {
  return [&tables, encoding, actions](const Dialogue& dialogue, SystemUtterance& reply) {
    const size_t turn = dialogue.user.utterances - 1;
    require(turn < actions.size(), "a dialogue went on for longer than its {} recorded turns",
            actions.size());
    utter(tables, dialogue, actions[turn], encoding, reply);
  };
}

Transcript Transcriber::transcript(const Trial& trial, int user, int dialogue, const System& system) const {
  const Tables& tables = world_.tables();
  Dialogue state;
  state.start(tables, trial.goals, trial.users[user], trial.series, dialogue);
  Transcript result{world_.describe(state.user.goal)};
  const auto add = [&](Speaker speaker, std::span<const Tuple> utterance) {
    const RandomKey key =
        state.turn_key(speaker == Speaker::kUser ? Purpose::kUserWords : Purpose::kSystemWords);
    result.utterances.push_back(
        {sentences_of(words_, book_.word(speaker, utterance, key)), world_.describe(utterance)});
  };
  add(Speaker::kUser, state.said);
  for (SystemUtterance reply; !state.over();) {
    system(state, reply);
    add(Speaker::kSystem, reply);
    state.exchange(tables, reply);
    add(Speaker::kUser, state.said);
  }
  result.conclude(state.verdict(tables), trial.users[user]);
  return result;
}

void Transcript::conclude(const Verdict& result, const Temper& user) {
  verdict = result;
  if (!verdict.success) cause = failure_causes()[cause_of(verdict, user)];
}

std::string Transcript::text() const {
  std::string out = fmt::format("goal:   {}\n", goal);
  for (size_t index = 0; index < utterances.size(); ++index) {
    out += fmt::format("{:<7} {}  [{}]\n", index % 2 == 0 ? "user:" : "system:", utterances[index].words,
                       utterances[index].acts);
  }
  if (!verdict.success) return out + "result: failure: " + cause + "\n";
  return out + (verdict.strict_success ? "result: strict success\n" : "result: success, but not strictly\n");
}

}  // namespace throng::multidomain
