#pragma once

#include <optional>
#include <span>

#include "experiments/paper/config.hpp"
#include "experiments/paper/stage.hpp"
#include "rl/evaluation.hpp"

namespace throng {
class UserKinds;
}

namespace throng::paper {

/// A policy in a final test.
struct Entrant {
  Run* run = nullptr;              ///< Gives the seed, and receives the counts.
  std::span<const float> weights;  ///< Empty for the rule and random systems.
};

/// The paper's users in one environment, whose caches stay warm from stage to stage.
class Testbed {
 public:
  /// Trains the users and the classifier, unless the cache folder has them.
  Testbed(Backend& backend, const Config& config, const UserKinds& kinds, const Path& data);
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;

  /// Puts the users on the device. It comes before anything that plays a dialogue, and `blank_results`.
  void equip(Backend& backend);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Task& task() const { return task_; }
  [[nodiscard]] const TensorFile& classifier() const { return classifier_; }
  [[nodiscard]] Environment& environment() { return *environment_; }
  /// One of the task's users may play several roles.
  [[nodiscard]] Cast cast(const Words& roles) const;
  [[nodiscard]] bool follows_agenda(const std::string& role) const;

  /// All that the dialogues with the needed users depend on, apart from policies and seeds.
  [[nodiscard]] const std::string& signature() const { return signature_; }
  /// The same, with the seeds and the size of the final test.
  [[nodiscard]] std::string final_test_signature() const;

  /// Results with all that is known before any stage has run.
  [[nodiscard]] Results blank_results() const;
  /// Tests every entrant with every needed user.
  void final_test(Chooser chooser, std::span<const Entrant> entrants);
  /// For each user, the first success and the first failures in the first seed's final test.
  std::vector<SampleDialogue> samples(const TestedPolicy& policy);
  /// The needed users, with their acts and words in dialogue with the rule system.
  std::vector<User> observe_users();

 private:
  [[nodiscard]] int user_index(const std::string& role) const;
  [[nodiscard]] std::vector<User> users() const;
  /// The needed roles, by the dialogues that each plays in a final test.
  [[nodiscard]] std::map<int, Words> roles_by_test_size() const;

  const Config& config_;
  Task task_;
  TensorFile classifier_;
  std::optional<Environment> environment_;
  std::string signature_;
};

}  // namespace throng::paper
