#pragma once

#include <memory>

#include "rl/ops.hpp"

namespace throng::cpu {

std::shared_ptr<multidomain::Ops> make_multidomain_ops();

}  // namespace throng::cpu
