#pragma once

#include <cuda_runtime_api.h>

#include "rl/ops.hpp"

namespace throng::kernels {

void policy_step(const Update& job, int minibatch, cudaStream_t stream);

}  // namespace throng::kernels
