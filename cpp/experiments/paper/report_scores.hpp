// The paper's names for users and systems, and their scores seed by seed.
#pragma once

#include <string>

#include "experiments/paper/results.hpp"
#include "experiments/statistics.hpp"
#include "report/table.hpp"

namespace throng::paper {

/// Those that MUST trains with in table 2, and those that it does not meet there.
inline const Words kFourUsers = {"agen_t", "agen_r", "rnn_t", "gpt"};
inline const Words kUnseenUsers = {"agen_g", "rnn_r", "rnn"};
inline const Words kSevenUsers = {"agen_t", "agen_r", "rnn_t", "gpt", "agen_g", "rnn_r", "rnn"};

/// Such as "AgenT".
std::string user_label(const std::string& role);
Words user_labels(const Words& roles);
/// Such as "Sys-AgenT" or "adaptive, 5 users, short warm-up".
std::string system_label(const std::string& name);
std::string learner_label(const std::string& learner);

/// Those of `roles` that the systems were tested with.
Words tested(const Results& results, const Words& roles);
Words all_users(const Results& results);
bool asks_for(const Results& results, const std::string& item);

/// For each seed, the mean over `users` of a count's share of the final test, in percent.
BySeed final_rate(const Results& results, const System& system, const Words& users,
                  int Counts::*count = &Counts::successes);

/// A run that never converged counts as taking all its dialogues. The system must have curves.
BySeed dialogues_to_converge(const System& system);
int runs_never_converged(const System& system);

}  // namespace throng::paper
