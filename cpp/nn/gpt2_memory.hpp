// The memory that work on a GPT-2 needs. Finding it takes none.
#pragma once

#include "core/tensor.hpp"
#include "nn/decode/generator.hpp"
#include "nn/gpt2_weights.hpp"

namespace throng {

struct Workload {
  int64_t rows;         ///< The tokens of the largest batch, and
  int64_t predictions;  ///< those of them that go through the output layer.
  int frozen_copies = 0;
};

/// On the device: a model with its optimiser and its activations, and the frozen copies beside it.
size_t training_bytes(Backend& backend, DType dtype, const Gpt2Weights& weights, Workload workload);
size_t generator_bytes(Backend& backend, const Gpt2Config& config, const GeneratorOptions& options);

size_t weight_bytes(const Gpt2Config& config);
/// On the host, while the weights and the optimiser are saved.
inline size_t saved_state_bytes(const Gpt2Config& config) { return 3 * weight_bytes(config); }

}  // namespace throng
