#pragma once

#include <memory>

#include "cuda/backend.hpp"
#include "nn/gru_ops.hpp"

namespace throng::cuda {

std::unique_ptr<ClassifierEngine> load_classifier(CudaBackend& backend, const FrozenClassifier& model,
                                                  int max_length);

}  // namespace throng::cuda
