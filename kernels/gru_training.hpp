#pragma once

#include <cuda_runtime_api.h>

#include "nn/gru_ops.hpp"

namespace throng::kernels {

void gru_forward(const GruPass& pass, cudaStream_t stream);
void gru_backward(const GruPass& pass, const GruGradients& gradients, cudaStream_t stream);

}  // namespace throng::kernels
