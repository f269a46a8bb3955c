// What code needs in order to compile for both the host and the device.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define THRONG_HD __host__ __device__ inline
#else
#define THRONG_HD inline
#endif

namespace throng {

template <class T>
THRONG_HD constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
THRONG_HD constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

THRONG_HD int count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

/// The position of the lowest set bit. `bits` is not zero.
THRONG_HD int lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// The position of the set bit that has `rank` set bits below it.
THRONG_HD int nth_bit(uint32_t bits, int rank) {
  for (; rank > 0; --rank) bits &= bits - 1;
  return lowest_bit(bits);
}

THRONG_HD constexpr uint32_t bit(int position) { return 1U << position; }
THRONG_HD constexpr bool has_bit(uint32_t bits, int position) { return ((bits >> position) & 1U) != 0; }

/// Adds to a counter that other threads share, and returns its value before.
THRONG_HD uint32_t atomic_add(uint32_t* counter, uint32_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, amount);
#else
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

/// Raises a word that other threads share to at least `value`.
THRONG_HD void atomic_raise(uint64_t* word, uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(reinterpret_cast<unsigned long long*>(word), value);
#else
  uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

/// Stores `value` if the shared word is zero, and returns what the word held before.
THRONG_HD uint64_t atomic_claim(uint64_t* word, uint64_t value) {
#ifdef __CUDA_ARCH__
  const uint64_t seen = *word;
  return seen != 0 ? seen : atomicCAS(reinterpret_cast<unsigned long long*>(word), 0ULL, value);
#else
  uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  if (seen == 0) __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return seen;
#endif
}

}  // namespace throng
