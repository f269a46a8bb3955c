#pragma once

#include <memory>

#include "nn/step_ops.hpp"

namespace throng::cpu {

std::unique_ptr<StepOps> make_step_ops();

}  // namespace throng::cpu
