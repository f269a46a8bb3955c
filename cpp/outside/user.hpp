// A user whose sentences come from the caller, such as a language model behind a Python function. Episodes
// park for it as for any network, so it is asked in batches and can be an arm of the bandit.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace throng {

class Backend;
struct Task;

namespace outside {

/// Slots, each with the placeholder that stands for its value in a sentence.
using Placeholders = std::vector<std::pair<std::string, std::string>>;

struct UserPrompt {
  Placeholders constraints;
  Placeholders booking;
  std::vector<std::string> second_choices;  ///< The slots that have another value to fall back on.
  std::vector<std::string> requests;
  /// What the user and the system have said in turn, with values. Empty at the opening.
  std::vector<std::string> history;
  std::string system_act;
  Placeholders asked;  ///< The slots that the system has just asked for.
  uint64_t seed = 0;   ///< Fixed by the run's seed, the dialogue and the turn.
};

struct UserAnswer {
  std::optional<std::string> sentence;  ///< With placeholders. Without one, the dialogue fails.
  std::optional<std::string> act;
};

struct User {
  std::string name;
  /// Gives an answer for each prompt, in order.
  std::function<std::vector<UserAnswer>(const std::vector<UserPrompt>&)> answer;
  bool gives_acts = false;   ///< Its answers have acts too, and the pair rule then applies.
  std::string version = {};  ///< A run does not resume with another.
};

void add_users(Backend& backend, Task& task, const std::vector<User>& users);

}  // namespace outside
}  // namespace throng
