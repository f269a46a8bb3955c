// The "simulated agenda dataset" of the MUST paper.
#pragma once

#include <string>

#include "nn/classifier.hpp"
#include "users/corpus.hpp"

namespace throng {

struct SimulationSettings {
  int dialogues = 0;
  int training_dialogues = 0;  ///< That the system learns from beforehand.
  ClassifierTraining classifier;
};

/// The dialogues of an agenda user with its own system: a policy that the default learner has trained on
/// that user alone.
class Simulation {
 public:
  /// `task` is as loaded, with no users added.
  Simulation(Backend& backend, Task task, const std::string& user, const SimulationSettings& settings);

  /// Changes with anything that could change the dialogues.
  [[nodiscard]] std::string signature() const;
  [[nodiscard]] UserCorpus play(Backend& backend) const;

 private:
  Task task_;
  std::string user_;
  SimulationSettings settings_;
};

}  // namespace throng
