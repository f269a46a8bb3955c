#include "nn/transformer_layers.hpp"

#include <algorithm>

namespace throng {
namespace {

/// Each band passes over the weight and its gradient, so bands are as tall as is affordable.
int64_t affordable_band_rows(const Tape& tape, int64_t cols) {
  const int64_t bytes = int64_t{1} << (tape.backend().device() == Device::kCuda ? 30 : 27);
  return round_up<int64_t>(bytes / (cols * size_of(tape.dtype())) + 1, 128);
}

}  // namespace

Normalized add_norm(Tape& tape, const Var& residual, const Var& branch, float dropout, const Var& gain,
                    const Var& bias, float epsilon) {
  const int64_t rows = branch.rows();
  const int64_t width = branch.cols();
  if (residual) require_shape(residual.value(), rows, width, "the residual stream");
  require_shape(gain.value(), 1, width, "a layer norm's gain");
  require_shape(bias.value(), 1, width, "a layer norm's bias");
  Normalized result{tape.make(rows, width, DType::kF32), tape.make(rows, width)};
  const auto moments = tape.array<float>(2 * rows);
  const AddNorm norm{residual.value(),   branch.value(),     tape.next_dropout(dropout),
                     gain.value(),       bias.value(),       epsilon,
                     result.sum.value(), result.out.value(), moments.get()};
  tape.submit([&](NnOps& ops) { ops.add_norm(norm); });
  tape.on_backward([=, &tape, kept = moments] {
    if (!result.out.gradient() && !result.sum.gradient()) return;
    const AddNormGradients gradients{tape.running_gradient(result.out), result.sum.gradient(),
                                     tape.gradient_for(residual),       tape.gradient_for(branch),
                                     tape.running_gradient(gain),       tape.running_gradient(bias)};
    tape.submit([&](NnOps& ops) { ops.add_norm_backward(norm, gradients); });
  });
  return result;
}

Var attention(Tape& tape, const Var& qkv, const AttentionMask& mask, int heads, float scale, float dropout) {
  require(heads > 0 && qkv.cols() % (3 * heads) == 0,
          "{} columns are not the queries, keys and values of {} heads", qkv.cols(), heads);
  Var out = tape.make(qkv.rows(), qkv.cols() / 3);
  const auto log_sums = tape.array<float>(heads * qkv.rows());
  const Attention op{qkv.value(), mask,          heads, scale, tape.next_dropout(dropout),
                     out.value(), log_sums.get()};
  tape.submit([&](NnOps& ops) { ops.attention(op); });
  tape.on_backward(out, [=, &tape, kept = log_sums] {
    const auto notes = tape.array<QueryNote>(heads * qkv.rows());
    tape.write_gradient(qkv, [&](const Tensor& dqkv) {
      if (dqkv)
        tape.submit([&](NnOps& ops) { ops.attention_backward(op, {out.gradient(), dqkv, notes.get()}); });
    });
  });
  return out;
}

Var linear_gelu(Tape& tape, const Var& x, const Var& weight, const Var& bias) {
  constexpr WeightLayout kLayout = WeightLayout::kInputsByOutputs;
  if (weight.cols() % 8 != 0)
    return activation(tape, Activation::kGelu, linear(tape, x, weight, bias, kLayout));
  Var y = tape.make(x.rows(), weight.cols());
  const Var before = tape.training() ? tape.make(x.rows(), weight.cols()) : Var();
  tape.submit([&](NnOps& ops) {
    ops.matmul({.a = x.value(),
                .b = weight.value(),
                .out = y.value(),
                .bias = bias.value(),
                .gelu = true,
                .before_gelu = before.value()});
  });
  tape.on_backward(y, [=, &tape] {
    const Tensor slopes = before.value();  // Nothing reads GELU's input again, so its gradient replaces it.
    tape.submit(
        [&](NnOps& ops) { ops.activate_backward(Activation::kGelu, slopes, y.gradient(), slopes, false); });
    linear_backward(tape, x, weight, bias, kLayout, slopes);
  });
  return y;
}

Var output_loss(Tape& tape, const Var& x, const Var& weight, int64_t classes, const Targets& targets,
                int64_t band_rows) {
  require(classes > 0 && classes <= weight.rows(), "an output layer of {} rows cannot have {} classes",
          weight.rows(), classes);
  if (band_rows == 0) band_rows = affordable_band_rows(tape, weight.rows());
  Var losses = tape.make(x.rows(), 1, DType::kF32);
  float* const values = losses.value().row(0);
  const Var band = tape.make(std::min(x.rows(), band_rows), weight.rows());
  const Gradient dx = tape.training() ? tape.gradient_for(x) : Gradient{};
  const Tensor dweight = tape.training() ? tape.running_gradient(weight) : Tensor{};
  tape.submit([&](NnOps& ops) {
    for (int64_t first = 0; first < x.rows(); first += band_rows) {
      const int64_t rows = std::min(band_rows, x.rows() - first);
      const Tensor inputs = x.value().slice_rows(first, rows);
      const Tensor logits = band.value().slice_rows(0, rows);
      ops.matmul({.a = inputs, .b = weight.value(), .out = logits, .transpose_b = true});
      ops.cross_entropy({logits, classes, targets.ids + first, targets.weights + first, values + first,
                         tape.training() ? logits : Tensor{}});
      if (dweight)
        ops.matmul({.a = logits, .b = inputs, .out = dweight, .transpose_a = true, .accumulate = true});
      if (dx.tensor)
        ops.matmul({.a = logits,
                    .b = weight.value(),
                    .out = dx.tensor.slice_rows(first, rows),
                    .accumulate = dx.accumulate});
    }
    if (targets.total != nullptr) ops.add_weighted_sum(values, targets.weights, x.rows(), targets.total);
  });
  return losses;
}

}  // namespace throng
