// General layers. Rows are examples or tokens. Arrays are in device memory, with an element for each row.
#pragma once

#include <optional>

#include "nn/tape.hpp"

namespace throng {

/// PyTorch's `Linear` stores [outputs, inputs], and GPT-2 stores [inputs, outputs].
enum class WeightLayout : uint8_t { kOutputsByInputs, kInputsByOutputs };

/// x times the weight, plus the bias unless it is absent.
Var linear(Tape& tape, const Var& x, const Var& weight, const Var& bias = {},
           WeightLayout layout = WeightLayout::kOutputsByInputs);

/// The backward pass of `linear` given `dy`, for layers that fuse a product with something else.
void linear_backward(Tape& tape, const Var& x, const Var& weight, const Var& bias, WeightLayout layout,
                     const Tensor& dy);

/// Rows of a table, or of any other value. A negative id gives a row of zeros. The default type is the
/// tape's.
Var embedding(Tape& tape, const Var& table, const int32_t* ids, int64_t count,
              std::optional<DType> dtype = {});

Var dropout(Tape& tape, const Var& x, float rate);
Var activation(Tape& tape, Activation kind, const Var& x);
Var add(Tape& tape, const Var& a, const Var& b);
Var concatenate_columns(Tape& tape, const std::vector<Var>& parts);
Var slice_columns(Tape& tape, const Var& x, int64_t first, int64_t count);

/// The loss to minimise is the sum of weights[i] * -log p(targets[i]); for a mean, weights are 1 / rows.
struct Targets {
  const int32_t* ids = nullptr;  ///< Negative where a row has no target.
  const float* weights = nullptr;
  float* total = nullptr;  ///< Unless null, the loss is added to it.
};

/// A loss: the backward pass starts here. Returns each row's unweighted loss, as one fp32 column.
Var cross_entropy(Tape& tape, const Var& logits, const Targets& targets);

}  // namespace throng
