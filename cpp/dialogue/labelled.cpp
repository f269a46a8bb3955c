#include "dialogue/labelled.hpp"

#include <fmt/format.h>

#include "data/csv.hpp"
#include "data/problems.hpp"
#include "dialogue/hearing.hpp"
#include "text/spelling.hpp"

namespace throng {
namespace {

void extract(const Task& task, Listener& listener, LabelledTurn& turn) {
  const Heard heard = listener.hear(turn.said);
  require(heard.length <= kMaxTokens, "{}: the text has {} words and marks, and the limit is {}", turn.origin,
          heard.length, kMaxTokens);
  turn.sentence = join(heard.words);
  turn.values = task.split_sentence(turn.sentence, kEveryValueSlot).phrase.slots;
  if (turn.act == UserAct::kAskInfo) turn.requests = heard.request_cues;
}

}  // namespace

UserAct user_act_named(const std::string& name, const std::string& where) {
  for (int act = 0; act < kUserActs; ++act) {
    if (name == kUserActNames[act]) return static_cast<UserAct>(act);
  }
  for (int act = 0; act < kUserActs; ++act) {
    if (bare_spelling(name) == bare_spelling(kUserActNames[act])) return static_cast<UserAct>(act);
  }
  fail("{}: \"{:.80}\" is not a user act; the acts are {}", where, name, fmt::join(kUserActNames, ", "));
}

std::vector<LabelledDialogue> read_dialogues(const Task& task, Problems& problems) {
  const CsvTable table = CsvTable::read(task.dialogues, {"id", "speaker", "text", "act"}, problems);
  const size_t id = table.column("id");
  const size_t speaker = table.column("speaker");
  const size_t text = table.column("text");
  const size_t act = table.column("act");
  Listener listener(task);
  Vocabulary ids;
  std::vector<LabelledDialogue> dialogues;
  std::vector<Words> unanswered;  // [dialogue]: what the system has said since the user spoke.
  for (size_t row = 0; row < table.rows.size(); ++row) {
    problems.attempt([&] {
      const Words& cells = table.rows[row];
      const std::string where = table.where(row);
      const std::string who = bare_spelling(cells[speaker]);
      const std::string name = join(split_at_spaces(cells[id]));
      const std::string said = join(split_at_spaces(cells[text]));
      require(who == "user" || who == "system", "{}: the speaker must be user or system, not \"{:.80}\"",
              where, cells[speaker]);
      require(!name.empty() && !said.empty(), "{}: \"{}\" is empty", where, name.empty() ? "id" : "text");
      const int number = ids.add(name);
      dialogues.resize(ids.size());
      unanswered.resize(ids.size());
      if (who == "system") return unanswered[number].push_back(said);
      const std::string heard = join(std::exchange(unanswered[number], {}));
      LabelledTurn turn{where, dialogues[number].empty() ? "" : heard, said, "",
                        user_act_named(cells[act], where)};
      extract(task, listener, turn);
      dialogues[number].push_back(std::move(turn));
    });
  }
  std::erase_if(dialogues, [](const LabelledDialogue& dialogue) { return dialogue.empty(); });
  require(!dialogues.empty(), "{} has no user turns", table.origin);
  return dialogues;
}

}  // namespace throng
