// A stage is one system under one learner, or one analysis. It is kept in the cache folder under a hash of
// its recipe, which holds all that it depends on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/paper/results.hpp"

namespace throng::paper {

using Policy = std::vector<float>;

struct StageOutput {
  std::vector<System> systems;
  std::vector<std::vector<Policy>> policies;  ///< [system][seed], for the first few seeds.
  std::vector<User> users;
};

/// Fails if stages cannot be kept, so that this is known before one is run.
void check_stage_cache();
/// A damaged copy counts as none.
std::optional<StageOutput> find_stage(const std::string& recipe);
void keep_stage(const std::string& recipe, const StageOutput& output);

}  // namespace throng::paper
