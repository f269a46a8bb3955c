#include "nn/decoder_layers.hpp"

#include <algorithm>

#include "nn/fp32.hpp"
#include "nn/gru_ops.hpp"

namespace throng {
namespace {

constexpr int kLongestSource = 65535;  // The height of a CUDA grid.

StepOps& step_ops(const Tape& tape) { return tape.backend().gru().steps(); }

/// The values of one call of `gru`, all fp32.
struct Recurrence {
  Steps steps;
  Var gates;
  Var initial;
  Var weight;
  Var bias;
  Var states;
  Var saved;

  [[nodiscard]] Tensor at(int step, const Tensor& all) const {
    return all.slice_rows(steps.starts[step], steps.sentences(step));
  }
  /// What `step` starts from, in tensors laid out as `states` and `initial` are.
  [[nodiscard]] Tensor before(int step, const Tensor& all, const Tensor& first) const {
    return (step == 0 ? first : at(step - 1, all)).slice_rows(0, steps.sentences(step));
  }
  [[nodiscard]] GruStep step_at(int step, const Tensor& products) const {
    return {at(step, gates.value()), products, before(step, states.value(), initial.value()),
            at(step, states.value()), at(step, saved.value())};
  }
};

void gru_backward(Tape& tape, const Recurrence& pass) {
  const auto like = [&](const Var& var) { return tape.make(var.rows(), var.cols(), DType::kF32); };
  const Var dstates = like(pass.states);
  const Var previous = like(pass.states);
  const Var dproducts = like(pass.gates);
  const Var dgates = like(pass.gates);
  const Var wanted = pass.initial.needs_gradient() ? pass.initial : like(pass.initial);
  const Tensor dinitial = tape.running_gradient(wanted);
  const Tensor dweight = tape.running_gradient(pass.weight);
  const Tensor dbias = tape.running_gradient(pass.bias);
  tape.submit([&](NnOps& ops) {
    ops.assign(pass.states.gradient(), dstates.value(), false, {});
    for (int step = pass.steps.count - 1; step >= 0; --step) {
      const Tensor products = pass.at(step, dproducts.value());
      const Tensor dbefore = pass.before(step, dstates.value(), dinitial);
      step_ops(tape).gru_step_backward(pass.step_at(step, products),
                                       {.after = pass.at(step, dstates.value()),
                                        .gates = pass.at(step, dgates.value()),
                                        .before = dbefore,
                                        .state = pass.at(step, previous.value())});
      ops.matmul({.a = products, .b = pass.weight.value(), .out = dbefore, .accumulate = true});
    }
    if (dbias) ops.add_column_sums(dproducts.value(), dbias);
    if (!dweight) return;
    ops.matmul({.a = dproducts.value(),
                .b = previous.value(),
                .out = dweight,
                .transpose_a = true,
                .accumulate = true});
  });
  tape.add_gradient(pass.gates, dgates.value());
}

void check_sources(const Sources& sources) {
  require(sources.longest >= 0 && sources.longest <= kLongestSource, "a source has 0 to {} tokens, not {}",
          kLongestSource, sources.longest);
}

}  // namespace

Steps steps_of(std::span<const int> lengths) {
  require(std::ranges::is_sorted(lengths, std::greater{}), "a decoder's sentences must come longest first");
  Steps steps{.count = lengths.empty() ? 0 : lengths[0]};
  require(steps.count >= 0 && steps.count <= Steps::kMost, "a decoder takes 0 to {} steps, not {}",
          Steps::kMost, steps.count);
  for (int step = 0; step < steps.count; ++step) {
    const auto going = std::ranges::count_if(lengths, [step](int length) { return length > step; });
    steps.starts[step + 1] = steps.starts[step] + static_cast<int32_t>(going);
  }
  return steps;
}

Steps single_step(int sentences) { return {1, {0, sentences}}; }

Var gru(Tape& tape, const Var& gates, const Var& initial, const Var& weight, const Var& bias,
        const Steps& steps) {
  const int64_t hidden = weight.cols();
  const int64_t width = kGruGates * hidden;
  require_shape(gates.value(), steps.rows(), width, "a GRU's input gates");
  require_shape(initial.value(), std::max<int64_t>(initial.rows(), steps.sentences(0)), hidden,
                "a GRU's initial state");
  require_dense_fp32(weight.value(), width, hidden, "a GRU's weight");
  require_dense_fp32(bias.value(), 1, width, "a GRU's bias");
  const Recurrence pass{.steps = steps,
                        .gates = cast(tape, gates, DType::kF32),
                        .initial = cast(tape, initial, DType::kF32),
                        .weight = weight,
                        .bias = bias,
                        .states = tape.make(steps.rows(), hidden, DType::kF32),
                        .saved = tape.make(steps.rows(), kGruSaved * hidden, DType::kF32)};
  const Var products = tape.make(steps.sentences(0), width, DType::kF32);
  tape.submit([&](NnOps& ops) {
    for (int index = 0; index < steps.count; ++index) {
      const GruStep step = pass.step_at(index, products.value().slice_rows(0, steps.sentences(index)));
      ops.matmul({.a = step.before,
                  .b = weight.value(),
                  .out = step.products,
                  .transpose_b = true,
                  .bias = bias.value()});
      step_ops(tape).gru_step(step);
    }
  });
  tape.on_backward(pass.states, [pass, &tape] { gru_backward(tape, pass); });
  return cast(tape, pass.states, tape.dtype());
}

Var dot_scores(Tape& tape, const Var& queries, const Steps& steps, const Var& keys, const Sources& sources) {
  check_sources(sources);
  require_shape(queries.value(), steps.rows(), keys.cols(), "an attention's queries");
  const Var q = cast(tape, queries, DType::kF32);
  const Var k = cast(tape, keys, DType::kF32);
  Var scores = tape.make(steps.rows(), sources.longest, DType::kF32);
  tape.submit([&](NnOps&) {
    step_ops(tape).dot_pairs({steps, sources.offsets, q.value(), k.value(), scores.value()});
  });
  tape.on_backward(scores, [=, &tape] {
    const Tensor dq = tape.running_gradient(q);
    const Tensor dk = tape.running_gradient(k);
    tape.submit([&](NnOps&) {
      if (dq) step_ops(tape).add_to_rows({steps, sources.offsets, dq, k.value(), scores.gradient()});
      if (dk) step_ops(tape).add_to_sources({steps, sources.offsets, q.value(), dk, scores.gradient()});
    });
  });
  return scores;
}

Var attend(Tape& tape, const Var& scores, const Steps& steps, const Var& values, const Sources& sources) {
  check_sources(sources);
  require_shape(scores.value(), steps.rows(), sources.longest, "an attention's scores");
  const Var s = cast(tape, scores, DType::kF32);
  const Var v = cast(tape, values, DType::kF32);
  const Var shares = tape.make(s.rows(), s.cols(), DType::kF32);
  const Var mean = tape.make(s.rows(), v.cols(), DType::kF32);
  const Pairing pairing{steps, sources.offsets, mean.value(), v.value(), shares.value()};
  tape.submit([&](NnOps&) {
    if (mean.value().size() > 0) tape.backend().zero(mean.value().data, mean.value().size() * sizeof(float));
    step_ops(tape).softmax_pairs(pairing, s.value());
    step_ops(tape).add_to_rows(pairing);
  });
  tape.on_backward(mean, [=, &tape] {
    const Tensor dv = tape.running_gradient(v);
    const Var ds = tape.make(s.rows(), s.cols(), DType::kF32);
    tape.submit([&](NnOps&) {
      if (dv) step_ops(tape).add_to_sources({steps, sources.offsets, mean.gradient(), dv, shares.value()});
      step_ops(tape).dot_pairs({steps, sources.offsets, mean.gradient(), v.value(), ds.value()});
      step_ops(tape).softmax_pairs_backward(pairing, ds.value());
    });
    tape.add_gradient(s, ds.value());
  });
  return cast(tape, mean, tape.dtype());
}

void choose_greedily(Tape& tape, const Var& scores, int32_t* columns) {
  const Var exact = cast(tape, scores, DType::kF32);
  tape.submit([&](NnOps&) { step_ops(tape).best_columns(exact.value(), columns); });
}

}  // namespace throng
