#pragma once

#include <span>

#include "nn/decode/state.hpp"

namespace throng::cpu {

/// Chooses or scores a token. Returns false, having chosen token 0, unless every logit is finite.
bool complete_pick(std::span<const float> logits, decode::Pick& pick);

}  // namespace throng::cpu
