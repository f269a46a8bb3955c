#pragma once

#include "bench/bench.hpp"
#include "experiments/must_wave.hpp"

namespace throng::bench {

/// What the baseline needs in order to repeat a finished training, and to check itself against it.
struct FinishedTraining {
  const Task& task;
  const TensorFile& classifier;
  const MustConfig& config;
  const MustWave& wave;
  double success;  ///< Of the last weights, over all runs and users.
};

/// The file that benchmarks/train_torch.py reads. Users must have been drawn uniformly, and the learner be
/// PPO.
TensorFile training_handover(Backend& backend, const FinishedTraining& training);

}  // namespace throng::bench
