// Products go to oneDNN, which picks AVX-512 or AVX2 code when it runs.
#include "cpu/matmul.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "cpu/rows.hpp"

namespace throng::cpu {
namespace {

constexpr int64_t kTileRows = 512;
constexpr int64_t kTileCols = 384;
constexpr int64_t kPinnedTileRows = 48;

void copy_rows(const Tensor& from, const Tensor& to, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) std::copy_n(from.row(row), from.cols, to.row(row));
}

/// Pads a short tile to `rows`, so that every row of a pinned product meets the same code.
void multiply_padded(Matmul tile, int64_t rows) {
  const Tensor out = tile.out;
  std::vector<float> a(rows * tile.a.cols);
  std::vector<float> result(rows * out.cols);
  copy_rows(tile.a, Tensor::of(a.data(), rows, tile.a.cols), out.rows);
  tile.a = Tensor::of(a.data(), rows, tile.a.cols);
  tile.out = Tensor::of(result.data(), rows, out.cols);
  if (tile.accumulate) copy_rows(out, tile.out, out.rows);
  multiply_serially(tile);
  copy_rows(tile.out, out, out.rows);
}

Matmul tile_of(Matmul product, int64_t row, int64_t rows, int64_t col, int64_t cols) {
  product.a = product.transpose_a ? product.a.slice_cols(row, rows) : product.a.slice_rows(row, rows);
  product.b = product.transpose_b ? product.b.slice_rows(col, cols) : product.b.slice_cols(col, cols);
  product.out = product.out.slice_rows(row, rows).slice_cols(col, cols);
  if (product.bias) product.bias = product.bias.slice_cols(col, cols);
  if (product.before_gelu)
    product.before_gelu = product.before_gelu.slice_rows(row, rows).slice_cols(col, cols);
  return product;
}

void apply_epilogue(const Matmul& tile) {
  for (int64_t row = 0; row < tile.out.rows; ++row) {
    float* out = tile.out.row(row);
    if (tile.bias) add_row(tile.bias.row(0), out, tile.out.cols);
    if (tile.before_gelu) std::copy_n(out, tile.out.cols, tile.before_gelu.row(row));
    if (tile.gelu) activate_row(Activation::kGelu, out, out, tile.out.cols);
  }
}

}  // namespace

void multiply_serially(const Matmul& product) {
  const Tensor& out = product.out;
  if (out.size() == 0 || product.depth() == 0) {
    for (int64_t row = 0; row < out.rows && !product.accumulate; ++row)
      std::fill_n(out.row(row), out.cols, 0.0F);
    return;
  }
  // The library's own threads would split sums in ways that depend on their number.
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const dnnl_status_t status =
      dnnl_sgemm(product.transpose_a ? 'T' : 'N', product.transpose_b ? 'T' : 'N', out.rows, out.cols,
                 product.depth(), 1.0F, product.a.row(0), product.a.stride, product.b.row(0),
                 product.b.stride, product.accumulate ? 1.0F : 0.0F, out.row(0), out.stride);
  omp_set_num_threads(threads);
  require(status == dnnl_success, "oneDNN failed with status {} in a product", static_cast<int>(status));
}

void matmul(const Matmul& product) {
  product.validate();
  require_fp32(product.a);
  const Tensor& out = product.out;
  const int64_t tile_rows = product.pinned_rows > 0 ? kPinnedTileRows : kTileRows;
  const int64_t across = ceil_div(out.cols, kTileCols);
  const int64_t tiles = ceil_div(out.rows, tile_rows) * across;
#pragma omp parallel for schedule(dynamic) if (tiles > 1)
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t row = index / across * tile_rows;
    const int64_t col = index % across * kTileCols;
    const Matmul tile =
        tile_of(product, row, std::min(tile_rows, out.rows - row), col, std::min(kTileCols, out.cols - col));
    if (product.pinned_rows > 0 && tile.out.rows < tile_rows) {
      multiply_padded(tile, tile_rows);
    } else {
      multiply_serially(tile);
    }
    apply_epilogue(tile);
  }
}

}  // namespace throng::cpu
