#pragma once

#include <functional>
#include <span>

#include "data/safetensors.hpp"
#include "nn/sequicity/turn.hpp"

namespace throng {
class Backend;
}

namespace throng::sequicity {

struct Training {
  int epochs = 100;  ///< At most.
  int patience = 5;  ///< Training stops after this many epochs in a row that bring no new best.
  int batch = 32;
  float learning_rate = 3e-3F;  ///< Halved after each such epoch.
  float weight_decay = 5e-5F;
  float max_gradient_norm = 5.0F;
  uint64_t seed = 0;
};

struct EpochResult {
  int epoch = 0;  ///< From 1.
  float learning_rate = 0;
  double training_loss = 0;
  double validation_loss = 0;
};

struct Trained {
  /// From the epoch with the least validation loss, and rounded to bf16, in which tensor cores take them.
  TensorFile weights;
  EpochResult best;
  int epochs = 0;
};

Trained train(Backend& backend, const NetworkShape& shape, const Training& training,
              std::span<const Example> examples, std::span<const Example> validation,
              const std::function<void(const EpochResult&)>& report = {});

}  // namespace throng::sequicity
