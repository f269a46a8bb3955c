// Views of matrices in device memory.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "core/portable.hpp"

namespace throng {

enum class DType : uint8_t { kF32, kBf16 };

THRONG_HD constexpr int64_t size_of(DType dtype) { return dtype == DType::kF32 ? 4 : 2; }
inline const char* dtype_name(DType dtype) { return dtype == DType::kF32 ? "fp32" : "bf16"; }

/// Reads "fp32", "bf16" or "auto", which is bf16 on a GPU. The CPU backend computes in fp32 only.
DType choose_dtype(const std::string& name, Device device);

/// Rounds to the nearest bf16, ties to even.
inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (value != value) return 0x7fc0;
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1U)) >> 16);
}

inline float from_bf16(uint16_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

/// A row-major matrix that owns nothing. A vector is one row. The default, with no data, means "absent".
struct Tensor {
  void* data = nullptr;
  DType dtype = DType::kF32;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  ///< Elements from one row to the next.

  static THRONG_HD Tensor dense(void* data, DType dtype, int64_t rows, int64_t cols) {
    return {data, dtype, rows, cols, cols};
  }
  static THRONG_HD Tensor of(float* data, int64_t rows, int64_t cols) {
    return dense(data, DType::kF32, rows, cols);
  }

  THRONG_HD explicit operator bool() const { return data != nullptr; }
  [[nodiscard]] THRONG_HD int64_t size() const { return rows * cols; }

  [[nodiscard]] THRONG_HD void* address(int64_t row, int64_t col) const {
    return static_cast<std::byte*>(data) + (row * stride + col) * size_of(dtype);
  }
  /// `T` must be the element type.
  template <class T = float>
  [[nodiscard]] THRONG_HD T* row(int64_t index) const {
    return static_cast<T*>(data) + index * stride;
  }

  [[nodiscard]] THRONG_HD Tensor slice_rows(int64_t first, int64_t count) const {
    return {address(first, 0), dtype, count, cols, stride};
  }
  [[nodiscard]] THRONG_HD Tensor slice_cols(int64_t first, int64_t count) const {
    return {address(0, first), dtype, rows, count, stride};
  }
};

/// Fails, naming `what` and both shapes, unless the tensor has this shape.
void require_shape(const Tensor& tensor, int64_t rows, int64_t cols, const char* what);

/// Copy a whole tensor from and to the host, converting its type.
void upload_floats(Backend& backend, const Tensor& to, std::span<const float> values);
std::vector<float> download_floats(Backend& backend, const Tensor& from);

}  // namespace throng
