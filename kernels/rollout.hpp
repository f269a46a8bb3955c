#pragma once

#include <cuda_runtime_api.h>

#include "rl/ops.hpp"

namespace throng::kernels {

void play(const Rollout& job, cudaStream_t stream);
void remember_acts(const ActCache& cache, int count, cudaStream_t stream);
void remember_replies(const ReplyCache& cache, int model, int count, cudaStream_t stream);

}  // namespace throng::kernels
