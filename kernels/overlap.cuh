// Programmatic dependent launch. On sm_90 a kernel may start while the one before it still runs, and fetch
// what that one does not write, such as weights. Elsewhere these are a plain launch and nothing.
#pragma once

#include <cuda_runtime.h>

#include "cuda/check.hpp"
#include "kernels/decode.hpp"

namespace throng::kernels {

__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Every thread calls this before it ends, or a later kernel could overtake an earlier one.
__device__ inline void wait_for_last_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

struct Grid {
  int blocks;
  int threads;
  size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), const Grid& grid, const Launcher& launcher,
                  const Arguments&... arguments) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(grid.blocks), dim3(grid.threads), grid.shared_bytes,
                                  launcher.stream,   &attribute,         launcher.overlaps ? 1U : 0U};
  THRONG_CUDA_CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace throng::kernels
