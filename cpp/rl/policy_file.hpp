// Policies on the host: initial weights, and checkpoints in PyTorch's layout.
#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "data/files.hpp"
#include "dialogue/task.hpp"

namespace throng {

/// Weights and biases uniform in ±1/√fan-in, as PyTorch has them. The value head starts at zero.
std::vector<float> random_policy(const TaskShape& task, int hidden, RandomKey key);

void save_policy(const Path& path, const Task& task, int hidden, std::span<const float> weights);

/// Takes `hidden.weight`, `hidden.bias`, `output.weight` and `output.bias`; the value head is optional.
std::vector<float> load_policy(const Path& path, const Task& task);

}  // namespace throng
