#include "nn/gru.hpp"

#include "nn/fp32.hpp"
#include "nn/gru_ops.hpp"

namespace throng {
namespace {

void gru_backward(Tape& tape, const GruPass& pass, const Var& gates, const Var& weight, const Var& bias,
                  const GruOutput& output) {
  const int64_t width = kGruGates * pass.hidden;
  const Gradient dgates = tape.gradient_for(gates);
  const bool in_place = dgates.tensor && !dgates.accumulate;
  const Var scratch = in_place ? Var() : tape.make(gates.rows(), gates.cols(), DType::kF32);
  const Var products = tape.make(kGruDirections * pass.tokens, width, DType::kF32);
  const Var previous = tape.make(kGruDirections * pass.tokens, pass.hidden, DType::kF32);
  const Tensor dweight = tape.running_gradient(weight);
  const Tensor dbias = tape.running_gradient(bias);
  tape.submit([&](NnOps& ops) {
    tape.backend().gru().backward(pass, {.states = output.states.gradient().row(0),
                                         .finals = output.finals.gradient().row(0),
                                         .gates = (in_place ? dgates.tensor : scratch.value()).row(0),
                                         .products = products.value().row(0),
                                         .previous = previous.value().row(0)});
    if (dgates.accumulate) ops.assign(scratch.value(), dgates.tensor, true, {});
    for (int direction = 0; direction < kGruDirections; ++direction) {
      const Tensor part = products.value().slice_rows(direction * pass.tokens, pass.tokens);
      if (dbias) ops.add_column_sums(part, dbias.slice_cols(direction * width, width));
      if (!dweight) continue;
      ops.matmul({.a = part,
                  .b = previous.value().slice_rows(direction * pass.tokens, pass.tokens),
                  .out = dweight.slice_rows(direction * width, width),
                  .transpose_a = true,
                  .accumulate = true});
    }
  });
}

}  // namespace

GruOutput bidirectional_gru(Tape& tape, const Var& gates, const Var& weight, const Var& bias,
                            const PackedSentences& sentences) {
  const int64_t hidden = weight.cols();
  const int64_t units = kGruDirections * hidden;
  require(hidden > 0 && hidden <= kMaxGruHidden, "a GRU has 1 to {} units, not {}", kMaxGruHidden, hidden);
  const Var input = cast(tape, gates, DType::kF32);
  require_dense_fp32(input.value(), input.rows(), kGruGates * units, "a GRU's input gates");
  require_dense_fp32(weight.value(), kGruGates * units, hidden, "a GRU's weight");
  require_dense_fp32(bias.value(), 1, kGruGates * units, "a GRU's bias");

  const GruOutput output{tape.make(input.rows(), units, DType::kF32),
                         tape.make(sentences.count, units, DType::kF32)};
  const std::shared_ptr<float> saved = tape.array<float>(input.rows() * kGruSaved * units);
  const GruPass pass{.offsets = sentences.offsets,
                     .sentences = sentences.count,
                     .tokens = input.rows(),
                     .hidden = static_cast<int>(hidden),
                     .weight = weight.value().row(0),
                     .bias = bias.value().row(0),
                     .gates = input.value().row(0),
                     .states = output.states.value().row(0),
                     .finals = output.finals.value().row(0),
                     .saved = saved.get()};
  tape.submit([&](NnOps&) { tape.backend().gru().forward(pass); });
  tape.on_backward([=, &tape, kept = saved] {
    if (output.states.gradient() || output.finals.gradient())
      gru_backward(tape, pass, input, weight, bias, output);
  });
  return {cast(tape, output.states, tape.dtype()), cast(tape, output.finals, tape.dtype())};
}

}  // namespace throng
