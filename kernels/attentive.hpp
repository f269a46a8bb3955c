#pragma once

#include <cuda_runtime_api.h>

#include "nn/step_ops.hpp"

namespace throng::kernels {

void attentive_gru(const AttentivePass& pass, cudaStream_t stream);
void attentive_gru_backward(const AttentivePass& pass, cudaStream_t stream);
void copy_loss(const CopyLoss& loss, cudaStream_t stream);

}  // namespace throng::kernels
