// What `throng run` does.
#pragma once

#include "core/backend.hpp"
#include "data/files.hpp"
#include "experiments/stored_run.hpp"
#include "outside/user.hpp"

namespace throng {

struct RunRequest {
  Path config;                         ///< A file, or the name of a shipped config.
  std::vector<std::string> overrides;  ///< Each of the form KEY=VALUE.
  Path out;
  bool resume = false;
  Path data;
  std::vector<outside::User> outside_users;
};

/// Runs the experiment, unless the folder holds it finished, and writes its report if that is missing.
StoredRun launch(Backend& backend, const RunRequest& request);

}  // namespace throng
