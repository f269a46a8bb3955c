#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void gather_rows(const Tensor& table, const int32_t* ids, const Tensor& out, bool accumulate,
                 cudaStream_t stream);
void scatter_add_rows(const Tensor& rows, const int32_t* ids, const Tensor& table, cudaStream_t stream);

}  // namespace throng::kernels
