#pragma once

#include <cuda_runtime_api.h>

#include "rl/ops.hpp"

namespace throng::kernels {

void file_episodes(const Replay& job, uint32_t first, int count, cudaStream_t stream);
void rebuild_batch(const Replay& job, int pass, cudaStream_t stream);

}  // namespace throng::kernels
