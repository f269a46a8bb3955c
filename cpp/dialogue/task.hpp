#pragma once

#include <array>
#include <string>
#include <vector>

#include "dialogue/schema.hpp"
#include "dialogue/speech.hpp"
#include "dialogue/tables.hpp"
#include "dialogue/user_model.hpp"
#include "text/vocabulary.hpp"
#include "text/words.hpp"

namespace throng {

/// A delexicalised user sentence and its act.
struct ActExample {
  std::string text;
  UserAct act;
};

/// What the act classifier learns from. `test` is empty where the examples come from the users' own wording.
struct ActExamples {
  std::vector<ActExample> train;
  std::vector<ActExample> valid;
  std::vector<ActExample> test;
};

struct SplitSentence {
  std::string text;
  Words words;
  std::vector<int> slots;  ///< For each word, the slot whose value replaces it, or `kNone`.
  Phrase phrase;           ///< Without its pieces.
};

/// A search-and-book task: its tables for the rules, and the strings behind their numbers.
struct Task {
  /// `name` is a task that comes with Throng, or the path of a folder with a task.toml.
  static Task load(const std::string& name, const Path& data);
  /// Adds those of `names` that follow an agenda in a model's words, training any that the cache folder
  /// lacks. The other users, the state and the classifier stay as they are.
  void add_trained_users(Backend& backend, const Words& names);
  /// `voice` names the user whose wording is given to a network's acts.
  void add_model_user(Backend& backend, const std::string& name, const TrainedUser& user,
                      const std::string& voice);

  TaskPaths paths;
  std::string description;
  Schema schema;
  Database database;
  Path dialogues;  ///< A file of labelled dialogues; empty if the task has none.
  Normalizer normalizer;
  TaskTables tables;
  Words users;
  /// [user]: a hash of what its training decided; empty for a user that needs no model.
  Words user_signatures;
  Words user_descriptions;  ///< [user]; empty likewise.
  Words users_on_request;   ///< These need a model, and join `users` through `UserKinds::add`.
  std::vector<UserModelFactory> models;
  ActExamples examples;
  int classifier_hidden = 0;
  std::array<std::string, kSystemActs> system_wording;
  std::vector<ActExample> sentences;  ///< The text of each of `tables.sentences`.
  Vocabulary tokens;
  Words values;           ///< As first spelt.
  Vocabulary value_keys;  ///< Spellings that the system cannot tell apart share a key, and are one value.
  bool literal_values = false;
  Vocabulary state_words;
  Vocabulary classifier_vocabulary;  ///< Word 0 stands for any unknown word.

  /// The position of a user that must exist.
  [[nodiscard]] int user_index(const std::string& name) const;
  /// Fails unless each is a user, or a user on request.
  void require_users(const Words& names) const;
  [[nodiscard]] Path user_file(const std::string& name) const {
    return paths.task / "users" / (name + ".toml");
  }
  [[nodiscard]] std::string system_text(const SystemTurn& turn) const;
  /// `text` in lower case, with `chosen[slot]` for the placeholder of each of `slots`.
  [[nodiscard]] std::string with_values(const std::string& text, SlotSet slots, const ValueId* chosen) const;
  /// The placeholders of `slots` will be filled in; any other stays in the text.
  [[nodiscard]] SplitSentence split_sentence(std::string text, SlotSet slots) const;
  /// The word's token, or one that the system reads the same. It needs `add_model_words`.
  [[nodiscard]] int32_t nearest_token(const std::string& word) const;
  [[nodiscard]] std::vector<int32_t> classifier_input(const std::string& delexicalised) const;
  /// Changes if anything changes that could alter a dialogue.
  [[nodiscard]] std::string fingerprint() const;

  // These add to the tables while the task loads.
  int32_t add_token(const std::string& text);
  Range add_tokens(const Words& words);
  ValueId add_value(const std::string& text);
  int32_t add_sentence(const std::string& text, UserAct act, SlotSet slots);
};

}  // namespace throng
