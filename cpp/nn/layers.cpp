#include "nn/layers.hpp"

namespace throng {
namespace {

Var copy_of(Tape& tape, const Tensor& from, const Dropout& mask = {}) {
  Var to = tape.make(from.rows, from.cols, from.dtype);
  tape.submit([&](NnOps& ops) { ops.assign(from, to.value(), false, mask); });
  return to;
}

}  // namespace

Var linear(Tape& tape, const Var& x, const Var& weight, const Var& bias, WeightLayout layout) {
  const bool transposed = layout == WeightLayout::kOutputsByInputs;
  Var y = tape.make(x.rows(), transposed ? weight.rows() : weight.cols(), x.value().dtype);
  tape.submit([&](NnOps& ops) {
    ops.matmul({.a = x.value(),
                .b = weight.value(),
                .out = y.value(),
                .transpose_b = transposed,
                .bias = bias.value()});
  });
  tape.on_backward(y, [=, &tape] { linear_backward(tape, x, weight, bias, layout, y.gradient()); });
  return y;
}

void linear_backward(Tape& tape, const Var& x, const Var& weight, const Var& bias, WeightLayout layout,
                     const Tensor& dy) {
  const bool transposed = layout == WeightLayout::kOutputsByInputs;
  const Tensor dbias = tape.running_gradient(bias);
  const Gradient dweight = tape.gradient_for(weight);
  const Gradient dx = tape.gradient_for(x);
  tape.submit([&](NnOps& ops) {
    if (dbias) ops.add_column_sums(dy, dbias);
    if (dweight.tensor) {
      ops.matmul({.a = transposed ? dy : x.value(),
                  .b = transposed ? x.value() : dy,
                  .out = dweight.tensor,
                  .transpose_a = true,
                  .accumulate = dweight.accumulate});
    }
    if (dx.tensor) {
      ops.matmul({.a = dy,
                  .b = weight.value(),
                  .out = dx.tensor,
                  .transpose_b = !transposed,
                  .accumulate = dx.accumulate});
    }
  });
}

Var embedding(Tape& tape, const Var& table, const int32_t* ids, int64_t count, std::optional<DType> dtype) {
  Var y = tape.make(count, table.cols(), dtype.value_or(tape.dtype()));
  tape.submit([&](NnOps& ops) { ops.gather_rows(table.value(), ids, y.value(), false); });
  tape.on_backward(y, [=, &tape] {
    const Tensor dtable = tape.running_gradient(table);
    if (dtable) tape.submit([&](NnOps& ops) { ops.scatter_add_rows(y.gradient(), ids, dtable); });
  });
  return y;
}

Var dropout(Tape& tape, const Var& x, float rate) {
  const Dropout mask = tape.next_dropout(rate);
  if (!mask.active()) return x;
  Var y = copy_of(tape, x.value(), mask);
  tape.on_backward(y, [=, &tape] { tape.add_gradient(x, y.gradient(), mask); });
  return y;
}

Var activation(Tape& tape, Activation kind, const Var& x) {
  Var y = tape.make(x.rows(), x.cols());
  tape.submit([&](NnOps& ops) { ops.activate(kind, x.value(), y.value()); });
  tape.on_backward(y, [=, &tape] {
    const Gradient dx = tape.gradient_for(x);
    if (!dx.tensor) return;
    tape.submit(
        [&](NnOps& ops) { ops.activate_backward(kind, x.value(), y.gradient(), dx.tensor, dx.accumulate); });
  });
  return y;
}

Var add(Tape& tape, const Var& a, const Var& b) {
  require_shape(b.value(), a.rows(), a.cols(), "the second term of a sum");
  Var y = copy_of(tape, a.value());
  tape.submit([&](NnOps& ops) { ops.assign(b.value(), y.value(), true, {}); });
  tape.on_backward(y, [=, &tape] {
    tape.add_gradient(a, y.gradient());
    tape.add_gradient(b, y.gradient());
  });
  return y;
}

Var concatenate_columns(Tape& tape, const std::vector<Var>& parts) {
  int64_t cols = 0;
  for (const Var& part : parts) cols += part.cols();
  Var y = tape.make(parts.at(0).rows(), cols);
  int64_t first = 0;
  for (const Var& part : parts) {
    require_shape(part.value(), y.rows(), part.cols(), "a part of a concatenation");
    tape.submit(
        [&](NnOps& ops) { ops.assign(part.value(), y.value().slice_cols(first, part.cols()), false, {}); });
    tape.on_backward(y, [=, &tape] { tape.add_gradient(part, y.gradient().slice_cols(first, part.cols())); });
    first += part.cols();
  }
  return y;
}

Var slice_columns(Tape& tape, const Var& x, int64_t first, int64_t count) {
  require(first >= 0 && count >= 0 && first + count <= x.cols(), "columns {} to {} lie outside a value of {}",
          first, first + count, x.cols());
  Var y = copy_of(tape, x.value().slice_cols(first, count));
  tape.on_backward(y, [=, &tape] {
    const Tensor dx = tape.running_gradient(x);
    if (dx) tape.submit([&](NnOps& ops) { ops.assign(y.gradient(), dx.slice_cols(first, count), true, {}); });
  });
  return y;
}

Var cross_entropy(Tape& tape, const Var& logits, const Targets& targets) {
  Var losses = tape.make(logits.rows(), 1, DType::kF32);
  float* const values = losses.value().row(0);
  tape.write_gradient(logits, [&](const Tensor& dlogits) {
    tape.submit([&](NnOps& ops) {
      ops.cross_entropy({logits.value(), logits.cols(), targets.ids, targets.weights, values, dlogits});
      if (targets.total != nullptr)
        ops.add_weighted_sum(values, targets.weights, logits.rows(), targets.total);
    });
  });
  return losses;
}

}  // namespace throng
