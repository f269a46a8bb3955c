#pragma once

#include <memory>

#include "rl/ops.hpp"

namespace throng::cpu {

std::shared_ptr<ubar::OnlineOps> make_online_ops();

}  // namespace throng::cpu
