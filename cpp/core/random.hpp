// Counter-based random numbers: a draw is a hash of its address, so it does not depend on which thread
// makes it or on what was drawn before.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/portable.hpp"

namespace throng {

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
THRONG_HD constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

/// An address in the tree of draws, as in `RandomKey::from_seed(seed).at(episode).at(turn).uniform()`.
/// A key holds one draw; take `at` for each further one.
struct RandomKey {
  uint64_t bits;

  static THRONG_HD constexpr RandomKey from_seed(uint64_t seed) { return RandomKey{0}.at(seed); }

  template <class Index>
  [[nodiscard]] THRONG_HD constexpr RandomKey at(Index index) const {
    return {mix_bits(bits + (static_cast<uint64_t>(index) + 1) * 0x9e3779b97f4a7c15ULL)};
  }

  /// Uniform in [0, 1).
  [[nodiscard]] THRONG_HD float uniform() const { return static_cast<float>(bits >> 40) * 0x1p-24F; }

  /// Uniform in [0, bound).
  [[nodiscard]] THRONG_HD int below(int bound) const {
    return static_cast<int>(((bits >> 32) * static_cast<uint64_t>(bound)) >> 32);
  }

  /// Standard normal, by the Box-Muller transform.
  [[nodiscard]] THRONG_HD float normal() const {
    return sqrtf(-2.0F * logf(1.0F - at(0).uniform())) * cosf(6.2831853F * at(1).uniform());
  }
};

/// Element `index` of a random permutation of [0, size): a Feistel network, walked until it lands in range.
/// Threads can thus sample without replacement and without talking to each other.
THRONG_HD uint32_t permuted_index(RandomKey key, uint32_t index, uint32_t size) {
  int half = 2;
  while ((uint64_t{1} << (2 * half)) < size) ++half;
  // Two rounds divide the bias by 2^half, so small networks need more of them.
  const uint32_t rounds = half < 5 ? 14 : 6;
  const uint32_t low = bit(half) - 1;
  do {
    uint32_t left = index >> half;
    uint32_t right = index & low;
    for (uint32_t round = 0; round < rounds; ++round) {
      // A sum rather than an exclusive or, which would give even permutations only.
      const uint32_t mixed = (left + static_cast<uint32_t>(key.at(right * rounds + round).bits)) & low;
      left = right;
      right = mixed;
    }
    index = (left << half) | right;
  } while (index >= size);
  return index;
}

}  // namespace throng
