// The paper's systems, and which of them each of its tables and figures needs.
#pragma once

#include <string>
#include <vector>

#include "rl/bandit.hpp"
#include "text/words.hpp"

namespace throng::paper {

struct Recipe {
  std::string name;
  Strategy::Kind kind = Strategy::Kind::kSingle;
  Words users;
  bool sampled = false;  ///< Whether the results show some of its dialogues.
};

struct Needs {
  std::vector<Recipe> systems;
  std::vector<Recipe> short_systems;  ///< The bandits whose curves are drawn, and so get a short warm-up too.
  Words roles;                        ///< In the order of `kRoles`.
  bool language = false;              ///< Whether the users' acts and words are measured.
};

/// Where `role` is among `roles`, which must have it.
int position_of(const Words& roles, const std::string& role);

/// `table_2` and so on, in the paper's order.
Words all_items();
Needs needs_of(const Words& items);

/// The name of the system that draws the same users as `bandit`, but uniformly.
std::string uniform_twin(const Recipe& bandit);

}  // namespace throng::paper
