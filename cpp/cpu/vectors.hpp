// Code that is compiled for both AVX2 and AVX-512, and the block of a product that stays in registers.
#pragma once

#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

namespace throng::cpu {

constexpr int kLineFloats = 16;  ///< In a line of the cache.

template <int kCount>
struct VectorWidth {
  static constexpr int kLanes = kCount;
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent size from an alias.
  typedef float Vector __attribute__((vector_size(sizeof(float) * kCount)));
};

template <class Body>
[[gnu::flatten]] void run_narrow(const Body& body) {
  body(VectorWidth<8>{});
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,avx512bw")]] void run_wide(const Body& body) {
  body(VectorWidth<16>{});
}

/// Whether the processor has AVX-512. A test may clear it, to run the other code.
inline bool use_wide_vectors = (__builtin_cpu_init(), __builtin_cpu_supports("avx512dq"));
#else
inline bool use_wide_vectors = false;
#endif

/// Calls `body(VectorWidth<N>{})`, compiled with all that it calls for the widest vectors that the processor
/// has.
template <class Body>
void with_vectors(const Body& body) {
#ifdef __x86_64__
  if (use_wide_vectors) return run_wide(body);
#endif
  run_narrow(body);
}

/// Room in `memory` for `count` floats that start on a line of the cache.
inline float* aligned_scratch(std::vector<float>& memory, size_t count) {
  if (memory.size() < count + kLineFloats) memory.resize(count + kLineFloats);
  void* start = memory.data();
  size_t bytes = memory.size() * sizeof(float);
  return static_cast<float*>(std::align(kLineFloats * sizeof(float), count * sizeof(float), start, bytes));
}

/// Calls `body(first, rows)` for blocks of up to `kMost` rows, with `rows` as a constant.
template <int kMost, class Body>
void for_each_block(int count, const Body& body, int first = 0) {
  for (; first + kMost <= count; first += kMost) body(first, std::integral_constant<int, kMost>{});
  if constexpr (kMost > 1) for_each_block<kMost / 2>(count, body, first);
}

/// `kRows` by `kVectors` vectors of sums. Each element is one chain of multiply-adds in the order of its
/// terms, so it has the same bits in a block of any shape and with vectors of any width.
template <class Width, int kRows, int kVectors>
struct SumBlock {
  using Vector = Width::Vector;
  static constexpr int kCount = kRows * kVectors;

  Vector sums[kCount] = {};

  /// `place(row, vector)` is an address, here and in `store`.
  template <class Place>
  void load(const Place& place) {
#pragma GCC unroll 24
    for (int i = 0; i < kCount; ++i) std::memcpy(&sums[i], place(i / kVectors, i % kVectors), sizeof(Vector));
  }

  /// Adds the number `left(row)` times the vector at `right(vector)`.
  template <class Left, class Right>
  void add(const Left& left, const Right& right) {
#pragma GCC unroll 24
    for (int i = 0; i < kCount; ++i) {
      Vector factor;
      std::memcpy(&factor, right(i % kVectors), sizeof(Vector));
      sums[i] += left(i / kVectors) * factor;
    }
  }

  template <class Place>
  void store(const Place& place) const {
#pragma GCC unroll 24
    for (int i = 0; i < kCount; ++i) std::memcpy(place(i / kVectors, i % kVectors), &sums[i], sizeof(Vector));
  }
};

}  // namespace throng::cpu
