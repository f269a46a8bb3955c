#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void general_attention(const Attention& attention, cudaStream_t stream);
void general_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                                cudaStream_t stream);

}  // namespace throng::kernels
