#include "nn/ops.hpp"

#include "core/error.hpp"

namespace throng {

void Matmul::validate() const {
  const int64_t rows = transpose_a ? a.cols : a.rows;
  const int64_t cols = transpose_b ? b.rows : b.cols;
  require_shape(b, transpose_b ? cols : depth(), transpose_b ? depth() : cols, "a product's second factor");
  require_shape(out, rows, cols, "a product's result");
  require(a.dtype == b.dtype && (out.dtype == a.dtype || out.dtype == DType::kF32),
          "the product of {} and {} cannot be {}", dtype_name(a.dtype), dtype_name(b.dtype),
          dtype_name(out.dtype));
  if (bias) require_shape(bias, 1, cols, "a product's bias");
  if (before_gelu) require_shape(before_gelu, rows, cols, "GELU's input");
  require((!bias || bias.dtype == out.dtype) && (!before_gelu || before_gelu.dtype == out.dtype),
          "a product's bias and GELU's input must be {}, as its result is", dtype_name(out.dtype));
  require(depth() > 0 || !(bias || gelu), "a product of depth 0 takes no bias or GELU");
  require(pinned_rows == 0 || !transpose_a, "a pinned product cannot transpose its first factor");
}

}  // namespace throng
