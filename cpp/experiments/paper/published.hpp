// The figures of "One Cannot Stand for Everyone! Leveraging Multiple User Simulators to Train Task-oriented
// Dialogue Systems", as its authors report them in the version that was under review. Each success rate is
// from one run and 200 dialogues.
#pragma once

#include <optional>
#include <string>

#include "experiments/paper/results.hpp"

namespace throng::paper {

constexpr const char* kCitation =
    "“One Cannot Stand for Everyone! Leveraging Multiple User Simulators to Train Task-oriented Dialogue "
    "Systems”";

/// From tables 2, 7, 8, 9 and 11: the system's success with each of `users`. Empty unless the paper has them
/// all.
std::vector<double> published_successes(const std::string& system, const Words& users);
/// Their mean.
std::optional<double> published_success(const std::string& system, const Words& users);

/// From table 12.
std::optional<Language> published_language(const std::string& user);

/// From section 5.4: the user's share of the dialogues that the four-user bandit drew, in percent.
std::optional<double> published_share(const std::string& user);

}  // namespace throng::paper
