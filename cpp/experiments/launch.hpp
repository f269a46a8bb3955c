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

/// Runs the experiment or the sweep, unless the folder holds it finished, and writes its report if that is
/// missing.
StoredRun launch(Backend& backend, const RunRequest& request);

/// The stages that `launch` would go through, and their memory; docs/runs.md has the keys. `request.out` may
/// be empty.
Json dry_run(Backend& backend, const RunRequest& request);
/// For a terminal.
std::string dry_run_summary(const Json& plan);

}  // namespace throng
