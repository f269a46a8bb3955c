#include "cpu/backend.hpp"
#include "nn/ops.hpp"

namespace throng::cpu {

std::unique_ptr<NnOps> make_nn_ops() { return std::make_unique<NnOps>(); }

}  // namespace throng::cpu
