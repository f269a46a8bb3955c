#pragma once

#include <memory>

#include "cuda/backend.hpp"
#include "nn/step_ops.hpp"

namespace throng::cuda {

std::unique_ptr<StepOps> make_step_ops(CudaBackend& backend);

}  // namespace throng::cuda
