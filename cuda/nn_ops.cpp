#include "cuda/backend.hpp"
#include "nn/ops.hpp"

namespace throng::cuda {

std::unique_ptr<NnOps> make_nn_ops(CudaBackend& /*backend*/) { return std::make_unique<NnOps>(); }

}  // namespace throng::cuda
