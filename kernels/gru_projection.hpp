#pragma once

#include <cuda_runtime_api.h>

#include "kernels/gru_layout.hpp"

namespace throng::kernels {

struct GruProjection {
  const int32_t* slabs = nullptr;  ///< Their number, in device memory.
  int sentences = 0;
  int groups = 0;
  const GruWeightTile* weights = nullptr;
  const float* bias = nullptr;  ///< [group][gate][unit]
  const GruStateTile* states = nullptr;
  GruGateTile* gates = nullptr;
};

/// Lets the kernel use more than 48 kB of shared memory. Call it once, before any launch.
void prepare_gru_projection();
void gru_projection(const GruProjection& product, const cudaDeviceProp& device, cudaStream_t stream);

}  // namespace throng::kernels
