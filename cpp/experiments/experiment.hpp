#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/backend.hpp"
#include "data/json.hpp"
#include "data/settings.hpp"
#include "experiments/run_folder.hpp"

namespace throng {
namespace outside {
struct User;  // outside/user.hpp
}

struct Forecast;  // experiments/forecast.hpp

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
  /// In place of the two above: checks the inputs, and says what a run would do. It trains nothing, and does
  /// not take the memory that it reports.
  virtual Forecast forecast(Backend& backend, const Path& data) = 0;

  /// Before `prepare` or `forecast`, takes on `other`'s runs if they can train in one population with its
  /// own.
  virtual bool join(const Experiment& /*other*/) { return false; }
  /// `run`, with a folder for itself and then one for each experiment that has joined it.
  virtual void run_joined(Backend& backend, std::span<RunFolder* const> folders) {
    run(backend, *folders.front());
  }
};

/// Builds the experiment that the config's `experiment` key names, and rejects keys that it does not know.
std::unique_ptr<Experiment> make_experiment(const Settings& config);

}  // namespace throng
