#pragma once

#include "nn/ops.hpp"

namespace throng::cpu {

void attention(const Attention& attention);
void attention_backward(const Attention& attention, const AttentionGradients& gradients);

}  // namespace throng::cpu
