#pragma once

#include "rl/ops.hpp"

namespace throng::cpu {

void step_search(const outside::SearchStep& job);
void step_multiwoz(const outside::MultiwozStep& job);

}  // namespace throng::cpu
