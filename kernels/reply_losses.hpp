#pragma once

#include <cuda_runtime_api.h>

#include "rlhf/ops.hpp"

namespace throng::kernels {

/// For each job of rlhf/ops.hpp.
template <class Job>
void sum_items(const Job& job, cudaStream_t stream);

}  // namespace throng::kernels
