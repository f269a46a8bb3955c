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

std::string Transcriber::transcript(const Trial& trial, int user, int dialogue, const System& system) const {
  const Tables& tables = world_.tables();
  Dialogue state;
  state.start(tables, trial.goals, trial.users[user], trial.series, dialogue);
  std::string text = fmt::format("goal:   {}\n", world_.describe(state.user.goal));
  const auto add = [&](Speaker speaker, std::span<const Tuple> utterance) {
    const bool by_user = speaker == Speaker::kUser;
    const RandomKey key = state.turn_key(by_user ? Purpose::kUserWords : Purpose::kSystemWords);
    text +=
        fmt::format("{:<7} {}  [{}]\n",
                    by_user ? "user:" : "system:", sentences_of(words_, book_.word(speaker, utterance, key)),
                    world_.describe(utterance));
  };
  add(Speaker::kUser, state.said);
  for (SystemUtterance reply; !state.over();) {
    system(state, reply);
    add(Speaker::kSystem, reply);
    state.exchange(tables, reply);
    add(Speaker::kUser, state.said);
  }
  const Verdict verdict = state.verdict(tables);
  return text +
         fmt::format("result: {}, {}\n",
                     verdict.strict_success ? "strict success" : (verdict.success ? "success" : "failure"),
                     verdict.complete ? "complete" : "incomplete");
}

}  // namespace throng::multidomain
