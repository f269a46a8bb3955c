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
/// A product with fewer tiles is cut finer, as long as each piece has this many multiply-adds.
constexpr int64_t kFewTiles = 4;
constexpr int64_t kLeastWork = int64_t{1} << 21;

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

/// How a product is cut. It depends on the shape alone.
struct Tiling {
  int64_t rows;
  int64_t cols;
  int64_t layers = 1;  ///< The stretches of the depth that are summed apart.
};

Tiling tiling_of(const Matmul& product) {
  const Tensor& out = product.out;
  if (product.pinned_rows > 0) return {kPinnedTileRows, kTileCols};
  const int64_t across = ceil_div(out.cols, kTileCols);
  int64_t down = ceil_div(out.rows, kTileRows);
  int64_t layers = 1;
  while (across * down * layers < kFewTiles &&
         out.size() * product.depth() >= 2 * across * down * layers * kLeastWork) {
    // Each piece packs its operands anew, so the longest side is the cheapest to cut.
    (product.depth() / layers > 2 * out.rows / down ? layers : down) *= 2;
  }
  if (down > 1 && across * down * layers % 2 == 1) ++down;
  return {ceil_div(out.rows, down), round_up<int64_t>(ceil_div(out.cols, across), 64), layers};
}

/// The part of the sum that lies in one stretch of the depth.
Matmul layer_of(Matmul product, int64_t layer, int64_t layers) {
  const int64_t first = product.depth() * layer / layers;
  const int64_t count = product.depth() * (layer + 1) / layers - first;
  product.a = product.transpose_a ? product.a.slice_rows(first, count) : product.a.slice_cols(first, count);
  product.b = product.transpose_b ? product.b.slice_cols(first, count) : product.b.slice_rows(first, count);
  return product;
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
  if (out.size() == 0) return;
  const Tiling tiling = tiling_of(product);
  const int64_t across = ceil_div(out.cols, tiling.cols);
  const int64_t tiles = ceil_div(out.rows, tiling.rows) * across;
  thread_local std::vector<float> memory;
  float* const later_layers = aligned_scratch(memory, (tiling.layers - 1) * out.size());
  const auto sums_of = [&](int64_t layer) {
    return Tensor::of(later_layers + (layer - 1) * out.size(), out.rows, out.cols);
  };
#pragma omp parallel for schedule(dynamic) if (tiles * tiling.layers > 1)
  for (int64_t index = 0; index < tiles * tiling.layers; ++index) {
    const int64_t layer = index / tiles;
    const int64_t row = index % tiles / across * tiling.rows;
    const int64_t col = index % across * tiling.cols;
    Matmul part = layer_of(product, layer, tiling.layers);
    if (layer > 0) {
      part.out = sums_of(layer);
      part.accumulate = false;
    }
    const Matmul tile =
        tile_of(part, row, std::min(tiling.rows, out.rows - row), col, std::min(tiling.cols, out.cols - col));
    if (product.pinned_rows > 0 && tile.out.rows < tiling.rows) {
      multiply_padded(tile, tiling.rows);
    } else {
      multiply_serially(tile);
    }
    if (tiling.layers == 1) apply_epilogue(tile);
  }
  if (tiling.layers == 1) return;
  for_each_row(out.rows, out.cols * tiling.layers, [&](int64_t row) {
    for (int64_t layer = 1; layer < tiling.layers; ++layer)
      add_row(sums_of(layer).row(row), out.row(row), out.cols);
    apply_epilogue(tile_of(product, row, 1, 0, out.cols));
  });
}

}  // namespace throng::cpu
