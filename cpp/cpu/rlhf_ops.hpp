#pragma once

#include <memory>

#include "rl/ops.hpp"

namespace throng::cpu {

std::shared_ptr<rlhf::Ops> make_rlhf_ops();

}  // namespace throng::cpu
