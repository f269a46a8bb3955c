#include "cuda/backend.hpp"
#include "rl/ops.hpp"

namespace throng::cuda {

std::unique_ptr<RlOps> make_rl_ops(CudaBackend& /*backend*/) { return std::make_unique<RlOps>(); }

}  // namespace throng::cuda
