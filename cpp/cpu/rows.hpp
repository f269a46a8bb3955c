// Vectorised loops over one row of floats, and the loop that gives rows to threads.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/tensor.hpp"
#include "cpu/vectors.hpp"
#include "nn/rules.hpp"

namespace throng::cpu {

template <class... Tensors>
void require_fp32(const Tensors&... tensors) {
  require(((tensors.dtype == DType::kF32) && ...), "the CPU backend computes in fp32 only");
}

/// Calls `body(index)` for each of `count` rows, on several threads if they hold enough elements.
template <class Body>
void for_each_row(int64_t count, int64_t elements_each, const Body& body) {
  constexpr int64_t kWorthThreads = 1 << 15;
#pragma omp parallel for if (count * elements_each >= kWorthThreads)
  for (int64_t index = 0; index < count; ++index) body(index);
}

/// Calls `body(first, count)` for bands of columns. Sums over rows then need no order among threads.
template <class Body>
void for_each_band(const Tensor& tensor, const Body& body) {
  const auto each = round_up<int64_t>(tensor.cols / omp_get_max_threads() + 1, kLineFloats);
  for_each_row(ceil_div(tensor.cols, each), tensor.rows * each,
               [&](int64_t band) { body(band * each, std::min(each, tensor.cols - band * each)); });
}

inline void add_row(const float* from, float* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] += from[i];
}

/// to[i] (+)= value(i).
template <class Value>
void write_row(float* to, int64_t count, bool accumulate, const Value& value) {
  if (accumulate) {
#pragma omp simd
    for (int i = 0; i < static_cast<int>(count); ++i) to[i] += value(i);
  } else {
#pragma omp simd
    for (int i = 0; i < static_cast<int>(count); ++i) to[i] = value(i);
  }
}

/// to (+)= dropout(from), with the mask of this row.
inline void drop_row(const Dropout& dropout, int64_t row, const float* from, float* to, int64_t count,
                     bool accumulate) {
  if (!dropout.active()) return write_row(to, count, accumulate, [=](int i) { return from[i]; });
  with_vectors([=, mask = dropout.row(row)](auto) {
    write_row(to, count, accumulate, [=](int i) { return from[i] * mask.factor(i); });
  });
}

/// Sums in short runs, as one long fp32 sum would lose the many small terms of a softmax.
template <class Value>
float sum_row(int64_t count, const Value& value) {
  constexpr int kRun = 512;
  double total = 0;
  for (int first = 0; first < count; first += kRun) {
    const int end = std::min(first + kRun, static_cast<int>(count));
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = first; i < end; ++i) sum += value(i);
    total += sum;
  }
  return static_cast<float>(total);
}

inline float max_row(const float* values, int64_t count) {
  float largest = -INFINITY;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  return largest;
}

/// Calls `body(function)` with the activation as a function that the compiler can see into.
template <class Body>
void with_activation(Activation kind, const Body& body) {
  if (kind == Activation::kRelu) body([](float x) { return evaluate_activation(Activation::kRelu, x); });
  if (kind == Activation::kTanh) body([](float x) { return evaluate_activation(Activation::kTanh, x); });
  if (kind == Activation::kGelu) body([](float x) { return evaluate_activation(Activation::kGelu, x); });
}

inline void activate_row(Activation kind, const float* x, float* y, int64_t count) {
  with_vectors([=](auto) {
    with_activation(kind, [=](auto f) { write_row(y, count, false, [=](int i) { return f(x[i]).value; }); });
  });
}

}  // namespace throng::cpu
