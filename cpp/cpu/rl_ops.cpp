#include "cpu/backend.hpp"
#include "rl/ops.hpp"

namespace throng::cpu {

std::unique_ptr<RlOps> make_rl_ops() { return std::make_unique<RlOps>(); }

}  // namespace throng::cpu
