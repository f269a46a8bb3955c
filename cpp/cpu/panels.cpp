#include "cpu/panels.hpp"

#include <algorithm>
#include <array>

#include "cpu/rows.hpp"

namespace throng::cpu {
namespace {

constexpr int kTileRows = 6;
/// A block of a panel, 64 kB, stays in the second-level cache while the rows pass over it.
constexpr int64_t kBlockInputs = 256;

struct Tile {
  const float* in;
  int64_t stride;
  int64_t inputs;
  const float* weights;
  float* sums;
  int64_t sums_stride;
  const float* ahead;  ///< A line of the next block is fetched from here with each input.
};

template <class Width, int kRows>
void add_tile_with(const Tile& tile) {
  constexpr int kLanes = Width::kLanes;
  // As many as the registers allow.
  constexpr int kVectors = kLanes == 8 && kRows == 1 ? 8 : (kLanes == 16 || kRows <= 3 ? 4 : 2);
  for (int first = 0; first < kPanelOutputs; first += kVectors * kLanes) {
    const auto place = [&](int row, int vector) {
      return tile.sums + row * tile.sums_stride + first + vector * kLanes;
    };
    SumBlock<Width, kRows, kVectors> block;
    block.load(place);
    for (int64_t input = 0; input < tile.inputs; ++input) {
      __builtin_prefetch(tile.ahead + input * kLineFloats, 0, 2);
      block.add([&](int row) { return tile.in[row * tile.stride + input]; },
                [&](int vector) { return tile.weights + input * kPanelOutputs + first + vector * kLanes; });
    }
    block.store(place);
  }
}

template <int kRows>
void add_tile(const Tile& tile) {
  with_vectors([&]<class Width>(Width) { add_tile_with<Width, kRows>(tile); });
}

/// One for each number of rows.
constexpr std::array kTileKernels = {add_tile<1>, add_tile<2>, add_tile<3>,
                                     add_tile<4>, add_tile<5>, add_tile<6>};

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
  for (int64_t first = 0; first < in.cols; first += kBlockInputs) {
    const int64_t inputs = std::min(kBlockInputs, in.cols - first);
    const float* weights = panel + first * kPanelOutputs;
    for (int64_t row = 0; row < in.rows; row += kTileRows) {
      // The first four tiles fetch a quarter each of the weights that come next.
      const int64_t quarter = std::min<int64_t>(row / kTileRows, 3);
      kTileKernels[std::min<int64_t>(in.rows - row, kTileRows) - 1](
          {in.row(row) + first, in.stride, inputs, weights, sums + row * sums_stride, sums_stride,
           weights + inputs * (kPanelOutputs + quarter * kLineFloats)});
    }
  }
}

}  // namespace throng::cpu
