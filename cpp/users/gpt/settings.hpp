// The keys of `[models.gpt]` and of a GPT user's file. docs/gpt-users.md describes them.
#pragma once

#include "users/gpt/model.hpp"
#include "users/gpt/training.hpp"
#include "users/simulated_corpus.hpp"

namespace throng::gpt {

struct KindSettings {
  explicit KindSettings(const Settings& table);

  /// All that decides how a network learns from given dialogues.
  [[nodiscard]] std::string recipe() const;

  std::string from;
  std::optional<Gpt2Config> scratch;
  bool compact_vocabulary = false;
  bool tune_on_cpu = false;
  bool whole_history;
  uint64_t seed;
  float dropout;
  Training training;
  SimulationSettings simulation;
  int labelled_dialogues;
  Decoding decoding;
};

/// The dialogues of one stage of training.
struct Stage {
  bool labelled;
  Words simulated;  ///< Agenda users.
  int sample;       ///< The most dialogues to draw from all of theirs.
};

struct UserSettings {
  UserSettings(const Settings& file, const KindSettings& kind);

  std::string name;
  Form form;
  std::vector<Stage> stages;
};

}  // namespace throng::gpt
