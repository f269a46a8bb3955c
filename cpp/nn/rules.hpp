// The arithmetic of single elements, shared by the CPU backend and the kernels.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/portable.hpp"
#include "core/random.hpp"

namespace throng {

/// e^x within 2e-7 of its value, for x below 88. The host version has no calls, so loops over it vectorise.
THRONG_HD float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  return __expf(x);
#else
  // x = n ln 2 + r. Adding 1.5 * 2^23 leaves the integer n in the low bits of the sum.
  constexpr float kRounder = 12582912.0F;
  const float shifted = x * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
  const float tail = 0.5F + r * (0.16666519F + r * (0.04166642F + r * (0.00836892F + r * 0.00139372F)));
  const auto power = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
  const uint32_t unless_tiny = x < -87.0F ? 0 : ~0U;
  return std::bit_cast<float>(std::bit_cast<uint32_t>((1.0F + r + r * r * tail) * power) & unless_tiny);
#endif
}

THRONG_HD float fast_sigmoid(float x) {
  const float small = fast_exp(-fabsf(x));
#ifdef __CUDA_ARCH__
  return __fdividef(x < 0 ? small : 1.0F, 1.0F + small);
#else
  return (x < 0 ? small : 1.0F) / (1.0F + small);
#endif
}

/// `kGelu` is the tanh approximation, as in GPT-2.
enum class Activation : uint8_t { kRelu, kTanh, kGelu };

struct ValueAndSlope {
  float value;
  float slope;
};

THRONG_HD ValueAndSlope evaluate_activation(Activation kind, float x) {
  if (kind == Activation::kRelu) return {x < 0 ? 0.0F : x, x > 0 ? 1.0F : 0.0F};
  if (kind == Activation::kTanh) {
    const float y = 2.0F * fast_sigmoid(2.0F * x) - 1.0F;
    return {y, 1.0F - y * y};
  }
  constexpr float kLinear = 1.5957691216F;  // 2 sqrt(2 / pi)
  constexpr float kCubic = kLinear * 0.044715F;
  const float gate = fast_sigmoid(x * (kLinear + kCubic * x * x));
  return {x * gate, gate + x * gate * (1.0F - gate) * (kLinear + 3.0F * kCubic * x * x)};
}

/// The dropout of one row. One 32-bit hash decides two neighbouring columns.
struct DropoutRow {
  uint32_t key = 0;
  uint32_t threshold = 0;  ///< Of 65,536.
  float scale = 1.0F;

  [[nodiscard]] THRONG_HD uint32_t draws(uint32_t pair) const {
    uint32_t x = key + pair * 0x9e3779b9U;
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    x = (x ^ (x >> 15)) * 0x846ca68bU;
    return x ^ (x >> 16);
  }
  /// Zero for a dropped column, else the scale that keeps the mean.
  [[nodiscard]] THRONG_HD float factor(uint32_t col) const { return factor(col >> 1, col & 1U); }
  [[nodiscard]] THRONG_HD float factor(uint32_t pair, uint32_t member) const {
    return ((draws(pair) >> (member * 16)) & 0xffffU) >= threshold ? scale : 0.0F;
  }
  /// For attention. Keys 8 apart share a hash, as a tensor-core thread holds both whichever way its tile
  /// lies.
  [[nodiscard]] THRONG_HD float key_factor(uint32_t index) const {
    return factor((index >> 4) * 8 + (index & 7U), (index >> 3) & 1U);
  }
};

/// A mask that depends on key, site, row and column alone, so the backward pass draws it again.
struct Dropout {
  const RandomKey* key = nullptr;  ///< In device memory, so that each replay of a graph has its own masks.
  uint32_t site = 0;
  float rate = 0.0F;

  [[nodiscard]] THRONG_HD bool active() const { return rate > 0; }
  [[nodiscard]] THRONG_HD DropoutRow row(int64_t index) const {
    if (!active()) return {};
    return {static_cast<uint32_t>(key->at(site).at(index).bits), static_cast<uint32_t>(rate * 65536.0F),
            1.0F / (1.0F - rate)};
  }
};

struct AdamSettings {
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0.0F;
  /// True shrinks the weights (AdamW). False adds `weight_decay * weight` to the clipped gradient (L2).
  bool decoupled = true;
  float max_gradient_norm = 0.0F;  ///< Zero turns clipping off.
};

/// What changes from one step to the next. It lives in device memory.
struct AdamState {
  float learning_rate = 0.0F;
  int32_t steps = 0;
  int32_t refused = 0;  ///< Steps not taken because their gradient held a NaN or an infinity.
  float gradient_norm = 0.0F;
  float gradient_scale = 1.0F;
  float first_correction = 1.0F;
  float second_correction = 1.0F;

  [[nodiscard]] THRONG_HD bool finite() const { return gradient_norm < INFINITY; }

  THRONG_HD void begin_step(const AdamSettings& settings, double squared_norm) {
    gradient_norm = static_cast<float>(sqrt(squared_norm));
    ++(finite() ? steps : refused);
    const float limit = settings.max_gradient_norm;
    gradient_scale = limit > 0 ? fminf(1.0F, limit / (gradient_norm + 1e-6F)) : 1.0F;
    first_correction = static_cast<float>(1.0 / (1.0 - pow(double{settings.beta1}, steps * 1.0)));
    second_correction = static_cast<float>(1.0 / sqrt(1.0 - pow(double{settings.beta2}, steps * 1.0)));
  }

  THRONG_HD void update(const AdamSettings& settings, float decay, float gradient, float& weight, float& mean,
                        float& variance) const {
    const float coupled = settings.decoupled ? 0.0F : decay;
    gradient = gradient * gradient_scale + coupled * weight;
    mean += (1.0F - settings.beta1) * (gradient - mean);
    variance += (1.0F - settings.beta2) * (gradient * gradient - variance);
    const float direction =
        mean * first_correction / (sqrtf(variance) * second_correction + settings.epsilon);
    weight -= learning_rate * (direction + (decay - coupled) * weight);
  }
};

}  // namespace throng
