#pragma once

#include <cuda_runtime_api.h>

#include "kernels/gru_layout.hpp"

namespace throng::kernels {

void gru_sort(const SentenceBatch& batch, const GruSchedule& schedule, cudaStream_t stream);

}  // namespace throng::kernels
