#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "rl/ops.hpp"

namespace throng::cuda {

std::shared_ptr<rlhf::Ops> make_rlhf_ops(cudaStream_t stream);

}  // namespace throng::cuda
