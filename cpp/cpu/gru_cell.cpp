#include "cpu/gru_cell.hpp"

#include <Eigen/Core>

#include "core/portable.hpp"

namespace throng::cpu {
namespace {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<float>::type;

constexpr int kLanes = simd::packet_traits<float>::size;
// Four rows by three packets of sums, three of weights and one input fill AVX2's sixteen registers.
constexpr int kTileRows = 4;
constexpr int kTilePackets = 3;
constexpr int kPanelWidth = kTilePackets * kLanes;

template <int kRows>
void multiply_tile(const float* panel, const float* x, int64_t inputs, float* y, int64_t stride) {
  Packet sums[kRows][kTilePackets];
  const auto weights_at = [panel](int64_t line, int64_t packet) {
    return simd::ploadu<Packet>(panel + line * kPanelWidth + packet * kLanes);
  };
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kTilePackets; ++i) {
    sums[i / kTilePackets][i % kTilePackets] = weights_at(0, i % kTilePackets);
  }
  for (int64_t input = 0; input < inputs; ++input) {
#pragma GCC unroll 12
    for (int i = 0; i < kRows * kTilePackets; ++i) {
      const int row = i / kTilePackets;
      Packet& sum = sums[row][i % kTilePackets];
      sum = simd::pmadd(simd::pset1<Packet>(x[row * inputs + input]), weights_at(input + 1, i % kTilePackets),
                        sum);
    }
  }
#pragma GCC unroll 12
  for (int64_t i = 0; i < int64_t{kRows} * kTilePackets; ++i) {
    simd::pstoreu(y + i / kTilePackets * stride + i % kTilePackets * kLanes,
                  sums[i / kTilePackets][i % kTilePackets]);
  }
}

/// Arrays of a fixed size keep Eigen from choosing its scalar or vector code by a row's alignment.
template <int kUnits>
[[gnu::flatten]] void apply_gates(int64_t hidden, const float* gates, const float* products, float* state,
                                  float* saved) {
  using Units = Eigen::Array<float, kUnits, 1>;
  const auto part = [hidden](const float* row, int index) { return Units::Map(row + index * hidden); };
  const auto sigmoid = [](const Units& x) -> Units { return 0.5F * (0.5F * x).tanh() + 0.5F; };
  const Units r = sigmoid(part(gates, 0) + part(products, 0));
  const Units z = sigmoid(part(gates, 1) + part(products, 1));
  const Units n = (part(gates, 2) + r * part(products, 2)).tanh();
  Units::Map(state) = n + z * (Units::Map(state) - n);
  if (saved == nullptr) return;
  Units::Map(saved) = r;
  Units::Map(saved + hidden) = z;
  Units::Map(saved + 2 * hidden) = n;
  Units::Map(saved + 3 * hidden) = part(products, 2);
}

}  // namespace

PackedAffine::PackedAffine(const float* weight, const float* bias, int outputs, int inputs, Layout layout)
    : inputs_(inputs), stride_(round_up(outputs, kPanelWidth)), panels_(stride_ * (inputs + 1)) {
  const int64_t output_step = layout == Layout::kOutputsByInputs ? inputs : 1;
  const int64_t input_step = layout == Layout::kOutputsByInputs ? 1 : outputs;
  for (int64_t output = 0; output < outputs; ++output) {
    float* column = &panels_[output / kPanelWidth * kPanelWidth * (inputs + 1) + output % kPanelWidth];
    if (bias != nullptr) column[0] = bias[output];
    for (int64_t input = 0; input < inputs; ++input) {
      column[(input + 1) * kPanelWidth] = weight[output * output_step + input * input_step];
    }
  }
}

void PackedAffine::apply(const float* x, int rows, float* y) const {
  static constexpr std::array kTiles = {multiply_tile<1>, multiply_tile<2>, multiply_tile<3>,
                                        multiply_tile<kTileRows>};
  for (int64_t output = 0; output < stride_; output += kPanelWidth) {
    const float* panel = &panels_[output * (inputs_ + 1)];
    for (int64_t row = 0; row < rows; row += kTileRows) {
      kTiles[std::min<int64_t>(rows - row, kTileRows) - 1](panel, x + row * inputs_, inputs_,
                                                           y + row * stride_ + output, stride_);
    }
  }
}

void apply_gru_gates(int hidden, const float* gates, const float* products, float* state, float* saved) {
  const auto saved_at = [saved](int unit) { return saved != nullptr ? saved + unit : nullptr; };
  int unit = 0;
  for (; unit + kLanes <= hidden; unit += kLanes) {
    apply_gates<kLanes>(hidden, gates + unit, products + unit, state + unit, saved_at(unit));
  }
  for (; unit < hidden; ++unit) {
    apply_gates<1>(hidden, gates + unit, products + unit, state + unit, saved_at(unit));
  }
}

}  // namespace throng::cpu
