#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void adam_step(const AdamStep& step, std::span<float> workspace, cudaStream_t stream);

}  // namespace throng::kernels
