// For layers that compute in fp32 whatever the type of the tape.
#pragma once

#include "nn/tape.hpp"

namespace throng {

inline Var cast(Tape& tape, const Var& x, DType dtype) {
  if (x.value().dtype == dtype) return x;
  Var y = tape.make(x.rows(), x.cols(), dtype);
  tape.submit([&](NnOps& ops) { ops.assign(x.value(), y.value(), false, {}); });
  tape.on_backward(y, [=, &tape] { tape.add_gradient(x, y.gradient()); });
  return y;
}

inline void require_dense_fp32(const Tensor& tensor, int64_t rows, int64_t cols, const char* what) {
  require_shape(tensor, rows, cols, what);
  require(tensor.dtype == DType::kF32 && tensor.stride == cols, "{} must be dense and fp32", what);
}

}  // namespace throng
