#pragma once

#include "nn/ops.hpp"

namespace throng::cpu {

void add_norm(const AddNorm& norm);
void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients);

}  // namespace throng::cpu
