// An evaluation's dialogues as text.
#pragma once

#include <string>
#include <vector>

#include "rl/evaluation.hpp"
#include "text/diversity.hpp"

namespace throng {

struct Transcript {
  /// What the user said and, unless the dialogue ended there, what the system made of it and answered.
  struct Turn {
    UserTurn user;
    bool has_act = true;          ///< False for a network that writes sentences alone.
    std::string sentence;         ///< With placeholders.
    std::string said;             ///< With values.
    std::vector<int32_t> tokens;  ///< Of `said`.

    bool answered = false;
    UserAct heard = UserAct::kInformType;
    std::string understood;  ///< The act heard, and the values found.
    SystemTurn system;
    std::string answer;
  };

  std::string user;
  Outcome outcome;
  int goal = 0;  ///< A position in the task's pool.
  std::string goal_text;
  std::vector<Turn> turns;
  /// In a failure, the first turn whose answer the user's judge faulted, or else the last. Otherwise `kNone`.
  int failed_turn = kNone;

  /// The published verdict with its cause, and the strict one.
  [[nodiscard]] std::string verdict() const;
  /// For a terminal or a text file.
  [[nodiscard]] std::string text() const;
};

/// Plays `evaluation.outcomes[index]` again on the host.
Transcript transcribe(const Environment& environment, const Evaluation& evaluation, size_t index);

/// For each user, all that it said in an evaluation, with its values and as the task's normaliser splits it.
std::vector<Diversity> user_language(const Environment& environment, const Evaluation& evaluation);

/// Why a dialogue failed, in words.
const char* cause_of(Ending ending);

}  // namespace throng
