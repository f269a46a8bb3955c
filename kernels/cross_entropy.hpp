#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void cross_entropy(const CrossEntropy& loss, cudaStream_t stream);

}  // namespace throng::kernels
