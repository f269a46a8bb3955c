#include "cpu/panels.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/rows.hpp"

namespace throng::cpu {
namespace {

constexpr int kTileRows = 6;
/// A block of a panel, 64 kB, stays in the second-level cache while the rows pass over it.
constexpr int64_t kBlockInputs = 256;
constexpr int kLineFloats = 16;

using Narrow = float __attribute__((vector_size(32), aligned(4), may_alias));
using Wide = float __attribute__((vector_size(64), aligned(4), may_alias));

struct Tile {
  const float* in;
  int64_t stride;
  int64_t inputs;
  const float* weights;
  float* sums;
  int64_t sums_stride;
  const float* ahead;  ///< A line of the next block is fetched from here with each input.
};

template <class Vector, int kRows, int kVectors>
[[gnu::always_inline]] inline void add_tile(const Tile& tile, int first_output) {
  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  constexpr int kSums = kRows * kVectors;
  const auto place = [&](int i) {
    return tile.sums + i / kVectors * tile.sums_stride + first_output + i % kVectors * kLanes;
  };
  Vector sums[kSums];
#pragma GCC unroll 24
  for (int i = 0; i < kSums; ++i) std::memcpy(&sums[i], place(i), sizeof(Vector));
  for (int64_t input = 0; input < tile.inputs; ++input) {
    __builtin_prefetch(tile.ahead + input * kLineFloats, 0, 2);
    const auto* weights =
        reinterpret_cast<const Vector*>(tile.weights + input * kPanelOutputs + first_output);
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i)
      sums[i] += tile.in[i / kVectors * tile.stride + input] * weights[i % kVectors];
  }
#pragma GCC unroll 24
  for (int i = 0; i < kSums; ++i) std::memcpy(place(i), &sums[i], sizeof(Vector));
}

template <int kRows>
void add_narrow(const Tile& tile) {
  constexpr int kVectors = kRows == 1 ? 8 : (kRows <= 3 ? 4 : 2);  // As many as sixteen registers allow.
  for (int output = 0; output < kPanelOutputs; output += 8 * kVectors)
    add_tile<Narrow, kRows, kVectors>(tile, output);
}

using TileKernel = void (*)(const Tile&);

#ifdef __x86_64__
template <int kRows>
[[gnu::target("avx512f")]] void add_wide(const Tile& tile) {
  add_tile<Wide, kRows, 4>(tile, 0);
}
#endif

/// One for each number of rows.
const TileKernel* tile_kernels() {
#ifdef __x86_64__
  static constexpr TileKernel kWide[] = {add_wide<1>, add_wide<2>, add_wide<3>,
                                         add_wide<4>, add_wide<5>, add_wide<6>};
  if (__builtin_cpu_supports("avx512f")) return kWide;
#endif
  static constexpr TileKernel kNarrow[] = {add_narrow<1>, add_narrow<2>, add_narrow<3>,
                                           add_narrow<4>, add_narrow<5>, add_narrow<6>};
  return kNarrow;
}

}  // namespace

void pack_panels(const Tensor& from, bool transposed, float* panels) {
  require_fp32(from);
  const int64_t inputs = transposed ? from.cols : from.rows;
  const int64_t outputs = transposed ? from.rows : from.cols;
  for_each_row(ceil_div<int64_t>(outputs, kPanelOutputs), inputs * kPanelOutputs, [&](int64_t panel) {
    const int64_t first = panel * kPanelOutputs;
    for (int64_t input = 0; input < inputs; ++input) {
      float* to = panels + (panel * inputs + input) * kPanelOutputs;
      for (int64_t output = first; output < std::min(outputs, first + kPanelOutputs); ++output)
        to[output - first] = transposed ? from.row(output)[input] : from.row(input)[output];
    }
  });
}

void add_panel_product(const Tensor& in, const float* panel, float* sums, int64_t sums_stride) {
  const TileKernel* kernels = tile_kernels();
  for (int64_t first = 0; first < in.cols; first += kBlockInputs) {
    const int64_t inputs = std::min(kBlockInputs, in.cols - first);
    const float* weights = panel + first * kPanelOutputs;
    for (int64_t row = 0; row < in.rows; row += kTileRows) {
      // The first four tiles fetch a quarter each of the weights that come next.
      const int64_t quarter = std::min<int64_t>(row / kTileRows, 3);
      kernels[std::min<int64_t>(in.rows - row, kTileRows) - 1](
          {in.row(row) + first, in.stride, inputs, weights, sums + row * sums_stride, sums_stride,
           weights + inputs * (kPanelOutputs + quarter * kLineFloats)});
    }
  }
}

}  // namespace throng::cpu
