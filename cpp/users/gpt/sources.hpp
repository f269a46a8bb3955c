#pragma once

#include <map>

#include "nn/language_model.hpp"
#include "users/gpt/settings.hpp"

namespace throng::gpt {

/// The dialogues that a task's GPT users learn from. Each corpus is made when first needed, and only once.
class Sources {
 public:
  /// Only the task's folders matter, and not the users that it has been given.
  Sources(const Task& task, const KindSettings& settings);

  [[nodiscard]] bool are_for(const Task& task) const;
  [[nodiscard]] const Schema& schema() const { return task_.schema; }

  /// Changes with any corpus that the stages draw on, but not with their order or samples.
  std::string signature(Backend& backend, const std::vector<Stage>& stages);
  /// For a vocabulary: the spaced words of those corpora and of the task, the commoner ones repeated.
  Words words(Backend& backend, const std::vector<Stage>& stages, Form form);
  /// Every tenth dialogue of a corpus is for validation, in whichever stage.
  Lessons lessons(Backend& backend, const Stage& stage, Form form, const LanguageModel& model, RandomKey key);

 private:
  const Simulation& simulation(Backend& backend, const std::string& user);
  /// `name` is an agenda user's, or empty for the labelled dialogues.
  const UserCorpus& corpus(Backend& backend, const std::string& name);
  /// The system's wording, the database, the goals' values and the slots' names.
  [[nodiscard]] std::string task_text() const;

  Task task_;
  const KindSettings& settings_;
  std::map<std::string, Simulation> simulations_;
  std::map<std::string, UserCorpus> corpora_;
};

}  // namespace throng::gpt
