#pragma once

#include <cuda_runtime_api.h>

#include "rl/ops.hpp"

namespace throng::kernels {

void assign_credit(const Update& job, cudaStream_t stream);

}  // namespace throng::kernels
