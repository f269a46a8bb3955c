// The simulator on a device, and what a test of a system against it comes to.
#pragma once

#include "core/buffer.hpp"
#include "data/settings.hpp"
#include "multidomain/ops.hpp"
#include "multidomain/world.hpp"
#include "text/words.hpp"

namespace throng::multidomain {

/// Keeps the dialogues that train, those that choose a checkpoint, and those that are reported apart.
enum class Stream : uint8_t { kEvaluation, kTraining, kSelection, kWeights };

inline RandomKey series_of(uint64_t seed, Stream stream) { return RandomKey::from_seed(seed).at(stream); }

/// The names of the goal sources. The first is ConvLab-2's.
const Words& goal_source_names();
GoalSource goal_source(const std::string& name);

/// The users that come with Throng, with `agenda` first.
Words user_names();
/// `name` is one of those, or the path of a `.toml` file.
Temper load_user(const std::string& name);
/// What results call that user: a file goes by its stem.
inline std::string name_of_user(const std::string& name) { return Path(name).stem().string(); }

/// With no shares yet.
Cast cast_of(const std::vector<Temper>& users);

/// The same goals, with each of some users.
struct Trial {
  GoalSource goals;
  std::vector<Temper> users;
  int dialogues = 0;
  RandomKey series;
};

/// By user, then by dialogue.
using Verdicts = std::vector<std::vector<Verdict>>;

class Simulator {
 public:
  /// Both must outlive it.
  Simulator(Backend& backend, const World& world);

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] Ops& ops() const;
  /// In device memory.
  [[nodiscard]] const Tables* tables() const { return tables_.data(); }

  [[nodiscard]] Verdicts play(Script script, const Trial& trial) const;

 private:
  Backend& backend_;
  const World& world_;
  Buffer<Tables> tables_;
};

/// Why dialogues fail: the first of these that applies.
const Words& failure_causes();
/// A position among the causes, or -1 for a success.
int cause_of(const Verdict& verdict, const Temper& user);

/// Rates are percentages. A figure that no dialogue defines is NaN.
struct Scores {
  double success = 0;
  double strict_success = 0;
  double complete = 0;
  double book_rate = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double utterances = 0;  ///< Of both sides, counting the system's unheard reply to the goodbye.
  double successful_utterances = 0;
  double unasked = 0;

  static Scores of(std::span<const Verdict> verdicts);
  /// Each figure under its name in results.
  [[nodiscard]] std::vector<std::pair<std::string, double>> named() const;
};

}  // namespace throng::multidomain
