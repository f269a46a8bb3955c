#include "cpu/gru_cell.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "core/portable.hpp"

namespace throng::cpu {
namespace {

constexpr int kLanes = Eigen::internal::packet_traits<float>::size;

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
    : inputs_(inputs),
      stride_(round_up(outputs, kPanelOutputs)),
      bias_(stride_),
      panels_(stride_ / kPanelOutputs * inputs) {
  if (bias != nullptr) std::copy_n(bias, outputs, bias_.begin());
  const bool transposed = layout == Layout::kOutputsByInputs;
  pack_panels(
      Tensor::of(const_cast<float*>(weight), transposed ? outputs : inputs, transposed ? inputs : outputs),
      transposed, reinterpret_cast<float*>(panels_.data()));
}

void PackedAffine::apply(const float* x, int rows, float* y) const {
  for (int64_t row = 0; row < rows; ++row) std::copy(bias_.begin(), bias_.end(), y + row * stride_);
  for (int64_t output = 0; output < stride_; output += kPanelOutputs) {
    add_panel_product(Tensor::of(const_cast<float*>(x), rows, inputs_),
                      panels_[output / kPanelOutputs * inputs_].weights, y + output, stride_);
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
