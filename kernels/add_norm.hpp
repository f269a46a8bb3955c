#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void add_norm(const AddNorm& norm, cudaStream_t stream);
void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients, std::span<float> workspace,
                       cudaStream_t stream);

}  // namespace throng::kernels
