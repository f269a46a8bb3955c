#pragma once

#include <array>
#include <string>
#include <vector>

#include "dialogue/schema.hpp"
#include "dialogue/speech.hpp"
#include "dialogue/tables.hpp"
#include "text/vocabulary.hpp"
#include "text/words.hpp"

namespace throng {

class Backend;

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

/// A search-and-book task: its tables for the rules, and the strings behind their numbers.
struct Task {
  /// `name` is a task that comes with Throng, or the path of a folder with a task.toml.
  static Task load(const std::string& name, const Path& data);
  /// Adds those of `names` that speak through a model, training any that the cache folder lacks. The other
  /// users, the state and the classifier stay as they are.
  void add_trained_users(Backend& backend, const Words& names);

  TaskPaths paths;
  std::string description;
  Schema schema;
  Database database;
  Normalizer normalizer;
  TaskTables tables;
  Words users;
  Words users_on_request;  ///< These need a model, and join `users` through `add_trained_users`.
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
  [[nodiscard]] std::string system_text(const SystemTurn& turn) const;
  [[nodiscard]] std::string user_text(Message message, const Wishes& wishes) const;
  [[nodiscard]] std::vector<int32_t> classifier_input(const std::string& delexicalised) const;
  /// Changes if anything changes that could alter a dialogue.
  [[nodiscard]] std::string fingerprint() const;

  // These add to the tables while the task loads.
  int32_t add_token(const std::string& text);
  Range add_tokens(const Words& words);
  ValueId add_value(const std::string& text);
  /// The placeholders of `slots` will be filled in; any other stays in the text.
  int32_t add_sentence(std::string text, UserAct act, SlotSet slots);
};

}  // namespace throng
