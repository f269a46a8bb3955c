#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

/// True for bf16 heads of width 64 whose rows are aligned to 16 bytes.
bool suits_flash_attention(const Attention& attention, const AttentionGradients& gradients = {});
void flash_attention(const Attention& attention, cudaStream_t stream);
void flash_attention_backward(const Attention& attention, const AttentionGradients& gradients,
                              cudaStream_t stream);

}  // namespace throng::kernels
