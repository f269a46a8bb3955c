// A task's own dialogues, with the act of each user turn.
#pragma once

#include "dialogue/task.hpp"

namespace throng {

struct LabelledTurn {
  std::string origin;    ///< The file and the row.
  std::string system;    ///< What the user answers; empty at the opening.
  std::string said;      ///< As written.
  std::string sentence;  ///< With placeholders for the values that extraction finds.
  UserAct act = UserAct::kInformType;
  SlotSet values = 0;    ///< The slots of those placeholders.
  SlotSet requests = 0;  ///< Those whose cues it holds, if it asks for details.
};

using LabelledDialogue = std::vector<LabelledTurn>;

/// The dialogues of `task.dialogues`, in file order. The task needs its lexicon.
std::vector<LabelledDialogue> read_dialogues(const Task& task, Problems& problems);

/// The act of this name, in any letter case and with spaces for underscores. `where` starts the error.
UserAct user_act_named(const std::string& name, const std::string& where);

}  // namespace throng
