#pragma once

#include "core/random.hpp"

namespace throng::rlhf {

/// What is added to the margin in a reward model's loss.
enum class Noise : uint8_t { kNone, kGaussian, kGumbel };

/// With location 0 and scale 1.
THRONG_HD float draw_noise(Noise noise, RandomKey key) {
  if (noise == Noise::kGumbel) return -logf(-logf(fmaxf(key.uniform(), 0x1p-25F)));
  return noise == Noise::kGaussian ? key.normal() : 0;
}

}  // namespace throng::rlhf
