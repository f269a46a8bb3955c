#include "nn/attentive_layers.hpp"

#include <algorithm>

#include "nn/attentive_ops.hpp"
#include "nn/fp32.hpp"
#include "nn/gru_ops.hpp"

namespace throng {
namespace {

/// Memory for the tensors of one operation, which lasts as long as this does.
class Scratch {
 public:
  explicit Scratch(Tape& tape) : tape_(&tape) {}

  Tensor make(int64_t rows, int64_t cols) {
    return kept_.emplace_back(tape_->make(rows, cols, DType::kF32)).value();
  }
  Tensor like(const Tensor& tensor) { return make(tensor.rows, tensor.cols); }
  Tensor zeros_like(const Tensor& tensor) {
    return tape_->running_gradient(kept_.emplace_back(Var::variable(tensor)));
  }
  /// Somewhere to add to, even for a constant.
  Tensor gradient_of(const Var& var) {
    return var.needs_gradient() ? tape_->running_gradient(var) : zeros_like(var.value());
  }

 private:
  Tape* tape_;
  std::vector<Var> kept_;
};

void add_weight_gradient(NnOps& ops, const Tensor& x, const Tensor& dy, const Tensor& dweight) {
  ops.matmul({.a = x, .b = dy, .out = dweight, .transpose_a = true, .accumulate = true});
}

struct AttentiveCall {
  AttentivePass pass;
  Var gates;
  Var initial;
  AttentiveWeights weights;
  std::vector<AttendedSource> sources;
  Var outputs;
  Scratch kept;
};

void attentive_gru_backward(Tape& tape, const AttentiveCall& call) {
  AttentivePass pass = call.pass;
  Scratch scratch(tape);
  pass.doutputs = scratch.like(pass.outputs);
  pass.dproducts = scratch.like(pass.products);
  pass.dinitial = scratch.like(pass.initial);
  pass.previous = scratch.make(pass.outputs.rows, pass.hidden);
  pass.dscores = scratch.make(pass.sentences, pass.longest);
  for (int i = 0; i < pass.source_count; ++i) {
    pass.sources[i].dkeys = scratch.gradient_of(call.sources[i].keys);
    pass.sources[i].dvalues = scratch.gradient_of(call.sources[i].values);
    pass.sources[i].dvector = scratch.zeros_like(pass.sources[i].keys);
  }
  const Tensor drecurrent = scratch.gradient_of(call.weights.recurrent);
  const Tensor dbias = scratch.gradient_of(call.weights.bias);
  const bool attends = pass.source_count > 0;
  const Tensor dcontext = attends ? scratch.gradient_of(call.weights.context) : Tensor{};
  const Tensor dvectors = attends ? scratch.gradient_of(call.weights.vectors) : Tensor{};
  tape.submit([&](NnOps& ops) {
    ops.assign(call.outputs.gradient(), pass.doutputs, false, {});
    tape.backend().gru().steps().attentive_gru_backward(pass);
    ops.add_column_sums(pass.dproducts, dbias);
    add_weight_gradient(ops, pass.previous, pass.dproducts, drecurrent);
    if (!attends) return;
    add_weight_gradient(ops, pass.outputs.slice_cols(pass.hidden, dcontext.rows), pass.full_gates, dcontext);
    for (int i = 0; i < pass.source_count; ++i)
      ops.add_column_sums(pass.sources[i].dvector, dvectors.slice_rows(i, 1));
  });
  tape.add_gradient(call.gates, pass.full_gates);
  tape.add_gradient(call.initial, pass.dinitial);
}

Var attentive_gru_fp32(Tape& tape, const Var& gates, const Var& initial, const AttentiveWeights& weights,
                       const std::vector<AttendedSource>& sources, const PackedSentences& sentences) {
  const int64_t hidden = initial.cols();
  const int64_t rows = gates.rows();
  const int64_t count = std::ssize(sources);
  const int64_t width = (kGruGates + count) * hidden;
  require(count <= AttentivePass::kMostSources, "a GRU attends to at most {} sources, not {}",
          AttentivePass::kMostSources, count);
  require_dense_fp32(gates.value(), rows, kGruGates * hidden, "a GRU's input gates");
  require_dense_fp32(initial.value(), sentences.count, hidden, "a GRU's initial state");
  require_dense_fp32(weights.recurrent.value(), hidden, width, "a GRU's weight");
  require_dense_fp32(weights.bias.value(), 1, width, "a GRU's bias");
  if (count > 0) {
    require_dense_fp32(weights.context.value(), count * hidden, kGruGates * hidden, "the contexts' weight");
    require_dense_fp32(weights.vectors.value(), count, hidden, "an attention's vectors");
  }

  AttentiveCall call{{},           gates,   initial,
                     weights,      sources, tape.make(rows, (1 + count) * hidden, DType::kF32),
                     Scratch(tape)};
  AttentivePass& pass = call.pass;
  pass.offsets = sentences.offsets;
  pass.sentences = sentences.count;
  pass.hidden = static_cast<int>(hidden);
  for (const AttendedSource& source : sources) {
    require_dense_fp32(source.keys.value(), source.keys.rows(), hidden, "an attention's keys");
    require_dense_fp32(source.values.value(), source.keys.rows(), hidden, "an attention's values");
    pass.sources[pass.source_count++] = {source.rows.offsets, source.keys.value(), source.values.value()};
    pass.longest = std::max(pass.longest, source.rows.longest);
  }
  pass.gates = gates.value();
  pass.initial = initial.value();
  pass.recurrent = weights.recurrent.value();
  pass.bias = weights.bias.value();
  pass.context = weights.context.value();
  pass.vectors = weights.vectors.value();
  pass.outputs = call.outputs.value();
  pass.products = call.kept.make(rows, width);
  pass.saved = call.kept.make(rows, kGruSaved * hidden);
  pass.shares = call.kept.make(rows, count * pass.longest);
  pass.full_gates = call.kept.like(pass.gates);
  tape.submit([&](NnOps&) { tape.backend().gru().steps().attentive_gru(pass); });
  tape.on_backward(call.outputs, [call, &tape] { attentive_gru_backward(tape, call); });
  return call.outputs;
}

Var copy_loss_fp32(Tape& tape, const Var& logits, const Var& states,
                   const std::array<CopiedSource, 2>& sources, const PackedSentences& sentences,
                   const Targets& targets) {
  require_dense_fp32(logits.value(), states.rows(), logits.cols(), "a decoder's logits");
  require_dense_fp32(states.value(), states.rows(), states.cols(), "a decoder's states");
  Var losses = tape.make(logits.rows(), 1, DType::kF32);
  Scratch scratch(tape);
  CopyLoss loss;
  loss.offsets = sentences.offsets;
  loss.sentences = sentences.count;
  loss.logits = logits.value();
  loss.states = states.value();
  loss.targets = targets.ids;
  loss.weights = targets.weights;
  loss.losses = losses.value().row(0);
  loss.scores = scratch.make(sentences.count, sources[0].rows.longest + sources[1].rows.longest);
  for (int i = 0; i < CopyLoss::kSources; ++i) {
    const Var& keys = sources[i].keys;
    require_dense_fp32(keys.value(), keys.rows(), states.cols(), "the keys to copy by");
    loss.sources[i] = {.offsets = sources[i].rows.offsets, .keys = keys.value(), .words = sources[i].words};
    if (tape.training()) loss.sources[i].dkeys = scratch.gradient_of(keys);
  }
  if (tape.training()) loss.dstates = scratch.gradient_of(states);
  tape.write_gradient(logits, [&](const Tensor& dlogits) {
    loss.dlogits = dlogits || !tape.training() ? dlogits : scratch.like(loss.logits);
    tape.submit([&](NnOps& ops) {
      tape.backend().gru().steps().copy_loss(loss);
      if (targets.total != nullptr)
        ops.add_weighted_sum(loss.losses, targets.weights, logits.rows(), targets.total);
    });
  });
  return losses;
}

}  // namespace

Var attentive_gru(Tape& tape, const Var& gates, const Var& initial, const AttentiveWeights& weights,
                  std::vector<AttendedSource> sources, const PackedSentences& sentences) {
  const auto exact = [&](const Var& var) { return cast(tape, var, DType::kF32); };
  for (AttendedSource& source : sources) source = {source.rows, exact(source.keys), exact(source.values)};
  const Var exact_gates = exact(gates);
  return cast(tape, attentive_gru_fp32(tape, exact_gates, exact(initial), weights, sources, sentences),
              tape.dtype());
}

Var copy_loss(Tape& tape, const Var& logits, const Var& states, std::array<CopiedSource, 2> sources,
              const PackedSentences& sentences, const Targets& targets) {
  for (CopiedSource& source : sources) source.keys = cast(tape, source.keys, DType::kF32);
  const Var exact_logits = cast(tape, logits, DType::kF32);
  return copy_loss_fp32(tape, exact_logits, cast(tape, states, DType::kF32), sources, sentences, targets);
}

}  // namespace throng
