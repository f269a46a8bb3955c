#pragma once

#include <cuda_runtime_api.h>

#include "rl/ops.hpp"

namespace throng::kernels {

void step_search(const outside::SearchStep& job, cudaStream_t stream);
void step_multiwoz(const outside::MultiwozStep& job, cudaStream_t stream);

}  // namespace throng::kernels
