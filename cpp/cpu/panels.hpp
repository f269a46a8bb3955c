// Products with weights that are laid out once, as [panel][input][output within the panel].
//
// A general library packs its operands on every call, which costs as much as the product when the rows are
// few. Here each result is also one chain of multiply-adds in the order of the inputs, so it has the same
// bits whatever the other rows, the number of threads or the width of the processor's vectors.
#pragma once

#include "core/tensor.hpp"

namespace throng::cpu {

constexpr int kPanelOutputs = 64;

/// `from` is [inputs, outputs], or [outputs, inputs] if `transposed`. The last panel's padding is untouched.
void pack_panels(const Tensor& from, bool transposed, float* panels);

/// Adds `in` times one panel to the first `kPanelOutputs` of sums[in.rows][sums_stride], on the calling
/// thread.
void add_panel_product(const Tensor& in, const float* panel, float* sums,
                       int64_t sums_stride = kPanelOutputs);

}  // namespace throng::cpu
