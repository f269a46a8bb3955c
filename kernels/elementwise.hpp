#pragma once

#include <cuda_runtime_api.h>

#include "nn/ops.hpp"

namespace throng::kernels {

void assign(const Tensor& from, const Tensor& to, bool accumulate, const Dropout& dropout,
            cudaStream_t stream);
void activate(Activation kind, const Tensor& x, const Tensor& y, cudaStream_t stream);
void activate_backward(Activation kind, const Tensor& x, const Tensor& dy, const Tensor& dx, bool accumulate,
                       cudaStream_t stream);

}  // namespace throng::kernels
