#pragma once

#include <cuda_runtime_api.h>

#include "kernels/gru_layout.hpp"

namespace throng::kernels {

struct GruRecurrence {
  SentenceBatch batch;
  GruSchedule schedule;
  int layer = 0;
  int tiles = 0;
  int vocabulary = 0;
  const GruWeightTile* weights = nullptr;
  const float* candidate_bias = nullptr;  ///< [group][unit]
  const GruGateTile* gates = nullptr;     ///< A row is a token in layer 0, and a slab's sentence in layer 1.
  GruStateTile* states = nullptr;         ///< Written by layer 0.
  __half* finals = nullptr;               ///< [row of the batch][group][unit], written by layer 1.
};

/// Lets the kernel use all of the device's shared memory. Call it once, before any launch.
void prepare_gru_recurrence(const cudaDeviceProp& device);
void gru_recurrence(const GruRecurrence& layer, const cudaDeviceProp& device, cudaStream_t stream);

}  // namespace throng::kernels
