// The two halves of a GRU step on the CPU. Both give a row the same bits whatever rows come with it, which
// makes inference batch-invariant and training independent of the thread count.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/panels.hpp"

namespace throng::cpu {

/// y = W x + b, with W laid out once for the many small products of a recurrence.
class PackedAffine {
 public:
  enum class Layout { kOutputsByInputs, kInputsByOutputs };

  /// A null `bias` stands for zeros.
  PackedAffine(const float* weight, const float* bias, int outputs, int inputs,
               Layout layout = Layout::kOutputsByInputs);

  /// The distance between the rows that `apply` writes: the outputs, and some padding.
  [[nodiscard]] int64_t stride() const { return stride_; }
  /// `x` is [rows][inputs] and `y` is [rows][stride()].
  void apply(const float* x, int rows, float* y) const;

 private:
  struct alignas(64) Line {
    float weights[kPanelOutputs];
  };

  int inputs_;
  int64_t stride_;
  std::vector<float> bias_;
  std::vector<Line> panels_;
};

/// Advances one sentence's `state`. `saved` is [kGruSaved][hidden], or null.
void apply_gru_gates(int hidden, const float* gates, const float* products, float* state, float* saved);

}  // namespace throng::cpu
