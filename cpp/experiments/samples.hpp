// Dialogues that results keep as examples.
#pragma once

#include <string>
#include <vector>

#include "data/json.hpp"
#include "text/words.hpp"

namespace throng {

class Environment;
struct TestedPolicy;
struct Trial;

struct SampleTurn {
  std::string user;
  std::string user_act;  ///< Empty for a network that writes sentences alone.
  std::string heard;     ///< The act and the values that the system took from the user's words.
  std::string system;    ///< Empty, like `heard` and `system_act`, where the user had the last word.
  std::string system_act;
};

struct SampleDialogue {
  std::string user;
  std::string goal;
  std::string cause;  ///< Why it failed; empty for a success.
  bool strict_success = false;
  int failed_turn = -1;  ///< A position in `turns`, or -1 for a success or a user that never spoke.
  std::vector<SampleTurn> turns;
};

/// For each user in turn, among the trial's first few hundred dialogues: its first success, its first success
/// that the strict judge fails, and its first failure from each cause. `names` are what to call the users.
std::vector<SampleDialogue> sample_dialogues(Environment& environment, const TestedPolicy& policy,
                                             Trial trial, const Words& names);

void to_json(Json& json, const SampleDialogue& value);
void from_json(const Json& json, SampleDialogue& value);

}  // namespace throng
