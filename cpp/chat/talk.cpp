#include "chat/talk.hpp"

namespace throng::chat {

Dialogues talk(System& system, Console& console, uint64_t seed, bool show) {
  const std::string help =
      system.instructions() +
      "\n/new starts again, /show shows or hides acts and state, /help repeats this, and "
      "/quit or Ctrl-D leaves.\n";
  Dialogues dialogues;
  const auto begin = [&] {
    if (!dialogues.empty() && dialogues.back().empty()) dialogues.pop_back();
    system.start(RandomKey::from_seed(seed).at(dialogues.size()));
    dialogues.emplace_back();
  };
  const auto begin_again = [&](const std::string& reason) {
    console.say("\n" + reason + "A new dialogue begins.\n");
    begin();
  };
  const auto take_turn = [&](const std::string& said) {
    const Turn& turn = dialogues.back().emplace_back(system.answer(said));
    console.answer(turn, show);
    if (turn.farewell) return begin_again("");
    if (std::ssize(dialogues.back()) == system.most_turns())
      begin_again(fmt::format("A dialogue has at most {} turns. ", system.most_turns()));
  };

  console.say(help);
  begin();
  for (auto line = console.ask("you"); line && line != "/quit"; line = console.ask("you")) {
    if (line == "/new") {
      begin_again("");
    } else if (line == "/show") {
      show = !show;
      console.say("", show ? "Acts and state are shown." : "Acts and state are hidden.");
    } else if (line->starts_with('/')) {
      console.say(help);
    } else {
      try {
        take_turn(*line);
      } catch (const Unreadable& problem) {
        console.say("", problem.what());
      }
    }
  }
  if (dialogues.back().empty()) dialogues.pop_back();
  return dialogues;
}

}  // namespace throng::chat
