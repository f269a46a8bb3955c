// The paper as stages. Each is a run folder of its own, named by a hash of its recipe, which holds its
// settings and the hashes of its inputs. A finished stage is thus never run again, in any later run.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "experiments/run_folder.hpp"

namespace throng::rlhf {

struct Stage {
  /// Starts, or goes on from the state in its folder, and returns the stage's results.
  using Work = std::function<Json(RunFolder&)>;

  std::string name;
  std::string recipe;
  std::vector<const Stage*> inputs;
  Work work;
  Path folder;

  [[nodiscard]] bool finished() const;
  /// Of a finished stage. They have its `seconds` too.
  [[nodiscard]] Json results() const;
  /// The `last` or the `best` Hugging Face folder of a stage that trains.
  [[nodiscard]] Path model(const std::string& which = "last") const;
};

/// The stages of one seed.
class Plan {
 public:
  /// `common` is what every stage depends on, such as the corpus, the device and the seed.
  Plan(Path root, std::string common);

  /// `settings` is all else, besides the inputs, that the stage's output depends on. The first stage of a
  /// name stands, and is returned to whoever adds that name again.
  const Stage& add(const std::string& name, const std::string& settings, std::vector<const Stage*> inputs,
                   Stage::Work work);
  /// Null if there is none.
  [[nodiscard]] const Stage* find(const std::string& name) const;
  /// Each comes after its inputs.
  [[nodiscard]] const std::deque<Stage>& stages() const { return stages_; }

 private:
  Path root_;
  std::string common_;
  std::deque<Stage> stages_;
};

/// Unless the stage is finished, runs whichever of its inputs are not, and then the stage. Either
/// way, each one's curves are written for TensorBoard under `boards`.
/// Stages in `visited`, to which it adds, are passed over.
void run_stage(const Stage& stage, const Path& boards, std::set<const Stage*>& visited);

}  // namespace throng::rlhf
