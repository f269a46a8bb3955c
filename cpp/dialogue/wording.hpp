// Compiles how each user speaks. A way of speaking is a `Voice`, with a line in the list in wording.cpp.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dialogue/task.hpp"

namespace throng {

struct Loading;

struct WeightedSentence {
  std::string text;  ///< With placeholders for values.
  double weight = 1;
  std::string_view origin = {};  ///< Where it was written, for as long as its voice lives.
};

class Voice {
 public:
  virtual ~Voice() = default;

  /// Prepares to reply to a system turn. Turns that get the same replies return the same text.
  virtual std::string listen(SystemAct act, const std::string& text) = 0;
  /// What the user may say next for this act and these slots. Never empty.
  [[nodiscard]] virtual std::vector<WeightedSentence> replies(UserTurn turn) const = 0;
  /// Clauses that say a search slot does not matter. With none, "dontcare" is said as a value.
  [[nodiscard]] virtual std::vector<WeightedSentence> indifference(const Slot& /*slot*/) const { return {}; }
};

// These two give null if `problems` has collected an error that leaves the user with nothing to say.
std::unique_ptr<Voice> make_template_voice(const Task& task, const Settings& settings, Problems& problems);
std::unique_ptr<Voice> make_retrieval_voice(const Task& task, const Settings& settings, Problems& problems);
std::unique_ptr<Voice> make_generation_voice(const Schema& schema, const Settings& settings,
                                             const TaskPaths& paths, Backend& backend);

void read_system_wording(Task& task, const Settings& system, Problems& problems);
/// Reads every `users/*.toml` that needs no model. The goals and the system's wording must have been added.
void add_users(Task& task, Loading& loading);
/// Moves one of `users_on_request` to the end of `users`.
void add_trained_wording(Task& task, const std::string& user, Backend& backend);
/// Likewise for a user with a network. `voice` is empty, or names the user whose wording it borrows.
void add_model_wording(Task& task, const std::string& user, const TrainedUser& trained,
                       const std::string& voice, Backend& backend);
/// For each slot, the most tokens that a user's value can have.
std::array<int, kValueSlots> longest_values(const TaskTables& tables);

/// The start, and all that the system can say but goodbye.
std::vector<SystemTurn> every_system_turn(const Task& task);

/// The act's name, then its slots in alphabetical order: placeholders, or the names of requested slots.
Words signature_of(const Schema& schema, UserTurn turn);

using Fields = std::map<std::string, std::string>;

/// Replaces each `{name}`. An unknown name is an error.
std::string fill_fields(const std::string& pattern, const Fields& fields);
/// As `fill_fields`, with an error that names the key that the pattern came from.
std::string fill_fields(const std::string& pattern, const Fields& fields, const Settings& settings,
                        const std::string& key);
/// Fails unless `pattern` has the field `name`, and no other.
std::string fill_only_field(const std::string& pattern, const std::string& name, const std::string& value,
                            const Settings& settings, const std::string& key);
/// "a, b and c".
std::string spoken_list(const Words& items, const std::string& separator, const std::string& last_separator);

}  // namespace throng
