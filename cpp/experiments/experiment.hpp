#pragma once

#include <memory>
#include <string>

#include "core/backend.hpp"
#include "data/json.hpp"
#include "data/settings.hpp"
#include "experiments/run_folder.hpp"

namespace throng {
namespace outside {
struct User;  // outside/user.hpp
}

/// What `throng run` runs. A constructor reads all its settings, and nothing slow.
class Experiment {
 public:
  virtual ~Experiment() = default;

  /// Before `prepare`, offers a user that the config may then name. Most experiments refuse.
  virtual void add_user(const outside::User& user);
  /// Loads and checks the inputs and the memory needed. It runs before the run folder is made, so that bad
  /// input leaves nothing behind.
  virtual void prepare(Backend& backend, const Path& data) = 0;
  /// Starts, or goes on from the folder's saved state, and ends with `RunFolder::finish`.
  virtual void run(Backend& backend, RunFolder& folder) = 0;
};

/// Builds the experiment that the config's `experiment` key names, and rejects keys that it does not know.
std::unique_ptr<Experiment> make_experiment(const Settings& config);

}  // namespace throng
