#pragma once

#include "experiments/paper/testbed.hpp"

namespace throng::paper {

/// One system under one learner, for all seeds.
struct Training {
  Recipe system;
  std::string learner;
  BanditSettings bandit;
  bool shaped = false;  ///< False too if none of its users gives that reward.

  /// For the stage cache. It leaves out the names, which `label` gives to an output.
  [[nodiscard]] std::string recipe(const Testbed& testbed, const Course& course) const;
  void label(StageOutput& output) const;
};

/// The users that any of `trainings` meets, in the order of `kRoles`.
Words users_of(std::span<const Training> trainings);

/// Writes the curves of a finished training for TensorBoard, under `boards`.
void show_curves(const Config& config, const Training& training, const StageOutput& output,
                 const Path& boards);

/// Trains them all in one wave, and gives each kept policy its final test. A request to stop throws
/// `Interrupted`. Each one's curves are written under `boards` as it goes.
std::vector<StageOutput> train(Testbed& testbed, const Course& course, std::span<const Training> trainings,
                               const Path& boards);

}  // namespace throng::paper
