#pragma once

#include "cuda/backend.hpp"
#include "users/sequicity/script.hpp"

namespace throng::cuda {

std::unique_ptr<SequicityOps> make_sequicity_ops(CudaBackend& backend);

}  // namespace throng::cuda
