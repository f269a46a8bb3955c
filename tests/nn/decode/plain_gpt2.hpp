// A small GPT-2 for tests, and its forward pass written as plainly as possible.
#pragma once

#include <span>
#include <vector>

#include "nn/gpt2_weights.hpp"

namespace throng::testing {

/// Random weights large enough that every part of the model, biases and norms too, moves the logits.
Gpt2Weights lively_gpt2(const Gpt2Config& config, uint64_t seed);

/// The logits after each of `tokens`, in double precision and with no cache.
std::vector<std::vector<double>> plain_logits(const Gpt2Weights& weights, std::span<const int32_t> tokens);

double log_softmax_at(const std::vector<double>& logits, int token);

}  // namespace throng::testing
