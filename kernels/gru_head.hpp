#pragma once

#include <cuda_runtime_api.h>

#include "kernels/gru_layout.hpp"

namespace throng::kernels {

struct GruHead {
  SentenceBatch batch;
  int vocabulary = 0;
  int classes = 0;
  int width = 0;                   ///< Both directions' padded units.
  const float* weight = nullptr;   ///< [classes][width]
  const float* bias = nullptr;     ///< [classes]
  const __half* finals = nullptr;  ///< [count][width]
  int32_t* labels = nullptr;
  float* logits = nullptr;  ///< May be null.
};

void gru_head(const GruHead& head, cudaStream_t stream);

}  // namespace throng::kernels
