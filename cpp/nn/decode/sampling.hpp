// The distribution that both backends sample from.
//
// A token's *gap* is how far its logit lies below the largest, over the temperature. Its *weight* is e^-gap
// as an integer, so that sums are exact in any order, and a draw is a place among the weights in the order of
// the tokens. Top-k and top-p are a cut-off on the *rank*, which is the gap in fixed point. A token that is
// 2^40 times less likely than the best has no weight and is never drawn.
#pragma once

#include <cmath>
#include <cstdint>

#include "nn/decode/state.hpp"
#include "nn/rules.hpp"

namespace throng::decode {

constexpr uint32_t kLastRank = UINT32_MAX;

struct Distribution {
  float largest;
  float temperature;
  uint32_t cutoff = kLastRank;

  [[nodiscard]] THRONG_HD float gap(float logit) const {
    return (largest - logit) * fminf(1 / temperature, 1e30F);
  }

  [[nodiscard]] THRONG_HD uint32_t rank(float logit) const {
    return gap(logit) < 32 ? static_cast<uint32_t>(gap(logit) * 0x1p27F) : kLastRank;
  }

  [[nodiscard]] THRONG_HD uint64_t weight(float logit) const {
    if (rank(logit) > cutoff || rank(logit) == kLastRank) return 0;
    return static_cast<uint64_t>(fast_exp(-gap(logit)) * 0x1p40F);
  }

  /// `total` is the sum of all weights.
  [[nodiscard]] THRONG_HD float log_prob(float logit, uint64_t total) const {
    return rank(logit) > cutoff ? -INFINITY : -gap(logit) - logf(static_cast<float>(total) * 0x1p-40F);
  }
};

/// The least weight that top-p keeps.
THRONG_HD uint64_t nucleus_weight(float top_p, uint64_t total) {
  return static_cast<uint64_t>(ceil(static_cast<double>(top_p) * static_cast<double>(total)));
}

/// Uniform in [0, total).
THRONG_HD uint64_t draw_below(RandomKey key, uint64_t total) {
  const auto place =
      static_cast<uint64_t>(static_cast<double>(key.bits >> 11) * 0x1p-53 * static_cast<double>(total));
  return place < total ? place : total - 1;
}

}  // namespace throng::decode
