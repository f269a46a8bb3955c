#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void add_column_sums(const Tensor& x, const Tensor& sums, std::span<float> workspace, cudaStream_t stream);
void add_weighted_sum(const float* values, const float* weights, int64_t count, float* total,
                      cudaStream_t stream);

}  // namespace throng::kernels
