// The task and users that a command or a caller names, ready to play.
#pragma once

#include <memory>
#include <optional>

#include "data/files.hpp"
#include "outside/user.hpp"
#include "outside/vector_environment.hpp"

namespace throng {

struct TaskChoice {
  std::string task = "restaurant";
  Words users = {};  ///< Empty for the task's default.
  /// Each joins `users`, at the end unless it is named there.
  std::vector<outside::User> outside_users = {};
  Path data = {};
  // For search-and-book tasks only.
  Path classifier = {};  ///< Empty for the task's own.
  Path models = {};      ///< A config whose `[models]` describes the users' networks.
  bool cached = true;

  [[nodiscard]] bool is_multiwoz() const { return task == "multiwoz"; }
};

/// `settings` are of the form KEY=VALUE, with the keys that decide goals and rewards in the task's configs.
std::unique_ptr<outside::VectorEnvironment> open_environments(const std::shared_ptr<Backend>& backend,
                                                              const TaskChoice& choice, const Words& settings,
                                                              const outside::Batching& batching);

}  // namespace throng
