#pragma once

#include <cuda_runtime_api.h>

#include "nn/step_ops.hpp"

namespace throng::kernels {

void gru_step(const GruStep& step, cudaStream_t stream);
void gru_step_backward(const GruStep& step, const GruStepGradients& gradients, cudaStream_t stream);
void dot_pairs(const Pairing& pairing, cudaStream_t stream);
void add_to_rows(const Pairing& pairing, cudaStream_t stream);
void add_to_sources(const Pairing& pairing, cudaStream_t stream);
void softmax_pairs(const Pairing& pairing, const Tensor& scores, cudaStream_t stream);
void softmax_pairs_backward(const Pairing& pairing, const Tensor& gradient, cudaStream_t stream);
void best_columns(const Tensor& scores, int32_t* columns, cudaStream_t stream);

}  // namespace throng::kernels
